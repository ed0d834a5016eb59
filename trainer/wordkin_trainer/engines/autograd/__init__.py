"""The reference engine: gradient descent on the PyTorch network."""
