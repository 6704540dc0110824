"""Sessions, labels and models in SQLite."""
