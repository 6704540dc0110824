"""Trackers that deliver in real time."""
