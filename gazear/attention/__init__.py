"""Hit tests, fixations and dwell sessions."""
