"""What is trained: the network, its objectives, and the rows of W and W'."""
