"""From cells to predictions: the cache, worker processes and devices."""
