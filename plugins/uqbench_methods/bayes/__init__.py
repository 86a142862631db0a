"""Bayesian neural networks: three approximations to one posterior over the shared network."""
