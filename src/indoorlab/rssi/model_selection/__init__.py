"""Grouped cross-validation, tuning and radius calibration of RSSI models."""
