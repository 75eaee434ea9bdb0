"""Position estimates, belief decoding and radius calibration."""
