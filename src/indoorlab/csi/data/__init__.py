"""Loading, sampling and in-memory representation of CSI packets."""
