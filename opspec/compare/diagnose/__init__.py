"""What the wrong elements of an output have in common."""
