"""Sheets and survey matrices, which assign positions to CSI captures."""
