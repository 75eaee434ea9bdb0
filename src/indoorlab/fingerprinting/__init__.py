"""Signal-independent fingerprinting code, which imports no particular signal's package."""
