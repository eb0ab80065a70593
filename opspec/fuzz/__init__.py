"""`opspec fuzz`: cases that are drawn at random within what a spec allows."""
