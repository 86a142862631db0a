"""From predictions to scores and ranks."""
