"""The PyTorch networks, and their lowering to the operator graph."""
