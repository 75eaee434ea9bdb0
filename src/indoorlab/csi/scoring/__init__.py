"""Reading of CSI prediction tables, and matching of their rows to a sheet."""
