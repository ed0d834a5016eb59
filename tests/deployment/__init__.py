"""Checks that are too slow for CI. Each is a target of the Makefile."""
