"""Validation of a survey's waypoints, floor plans and sensor coverage."""
