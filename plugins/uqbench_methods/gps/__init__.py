"""Gaussian processes, on replicates collapsed exactly."""
