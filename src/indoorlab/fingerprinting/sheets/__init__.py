"""Parsing of the coordinates and sessions in survey sheets."""
