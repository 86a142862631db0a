"""Pictures of a run, each one small panel, so that a page can wrap them to any width."""
