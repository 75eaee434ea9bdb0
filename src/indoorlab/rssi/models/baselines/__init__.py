"""The textbook RSSI models, with which the default model is compared."""
