"""Which of several objects the wearer prefers."""
