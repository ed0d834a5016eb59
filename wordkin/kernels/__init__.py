"""What the Numba kernels are built from: vector instructions, plain loops and their cache."""
