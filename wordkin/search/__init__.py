"""Nearest-neighbour search, which is exact unless it is given clusters."""
