"""Content for the objects that the wearer cares about."""
