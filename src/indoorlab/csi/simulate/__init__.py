"""Simulated Intel 5300 surveys of the two scenes that MHSA-EC describes."""
