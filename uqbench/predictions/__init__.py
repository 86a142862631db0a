"""What a fitted method returns: predictive distributions, in NumPy float64."""
