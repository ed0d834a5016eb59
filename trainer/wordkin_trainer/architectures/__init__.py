"""How each kind of model is taken from its corpus to its arrays."""
