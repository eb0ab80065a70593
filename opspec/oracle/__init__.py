"""Golden + inputs -> what is right: values, bounds, and what cannot be judged."""
