"""Gaze samples and scene frames on one clock: recordings and the simulator."""
