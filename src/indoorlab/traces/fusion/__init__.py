"""Fusion of position fixes with a relative track and with map constraints."""
