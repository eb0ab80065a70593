"""A table for each kind of variant. Listing reads them, so they reach torch only through their arguments."""
