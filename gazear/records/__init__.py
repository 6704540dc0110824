"""The immutable records that every stage shares, and the files that describe them."""
