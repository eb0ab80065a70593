"""Case -> tensors: their values and their layouts."""
