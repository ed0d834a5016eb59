"""The default engine, in Numba."""
