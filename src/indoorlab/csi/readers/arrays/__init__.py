"""Readers for CSI that is stored as an array: NumPy, MATLAB, HDF5 and delimited text."""
