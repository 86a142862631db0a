"""The plugin API: hooks, the records that they return, and discovery."""
