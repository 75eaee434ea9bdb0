"""Scoring of submissions with the competition's metric."""
