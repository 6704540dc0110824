"""The relevance models, and what they are built from."""
