"""Shared infrastructure: errors, files, tables, serialization, training and the bootstrap."""
