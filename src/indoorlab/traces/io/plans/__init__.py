"""Readers of users' floor plans: images with their calibration, and GeoJSON."""
