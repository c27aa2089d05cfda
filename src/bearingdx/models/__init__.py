"""The architectures, one a file. Only the registry can be imported without loading PyTorch."""
