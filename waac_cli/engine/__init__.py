"""Settings and data to a result: objective, cache, repeats and workers."""
