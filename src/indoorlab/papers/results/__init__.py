"""Scoring of predictions into stored outcomes, and lookup of the results computed from them."""
