"""Stored and published formats, each defined once for the device and the laptop."""
