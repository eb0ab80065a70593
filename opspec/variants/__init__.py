"""Tables of the variants of values and layouts. Listing reads them, so they import no torch."""
