"""Gaze samples and scene frames on one clock: devices, recordings and the simulator."""
