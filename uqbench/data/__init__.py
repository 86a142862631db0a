"""Observations: their replicates, scaling, splits and sources."""
