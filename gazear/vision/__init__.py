"""Frames and a gaze hint in, sightings out."""
