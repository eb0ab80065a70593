"""Outputs + oracle -> a verdict, and what the wrong elements have in common."""
