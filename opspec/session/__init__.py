"""Specs in, results out."""
