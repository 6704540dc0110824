"""How likely it is that the wearer cares about what they are looking at."""
