"""Frames and timestamps in, events out: no I/O, no clock, no threads."""
