"""Makes Triton's interpreter compute what a GPU would, and check each address."""
