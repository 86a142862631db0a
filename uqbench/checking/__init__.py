"""Trying a method for the mistakes that others have shipped."""
