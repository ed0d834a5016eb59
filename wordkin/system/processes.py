"""Most of a small command's time goes in starting and ending its process."""

import atexit
import gc
import sys


def trim_start_and_exit() -> None:
    """Only for Wordkin's own processes, and never for a program that imports it."""
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would load it only to offer its BLAS
    atexit.register(gc.freeze)  # or Python looks through every module for garbage as it exits
