"""How well models predict labels that they have not seen."""
