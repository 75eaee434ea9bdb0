"""Reading of RSSI tables, with a row per scan (wide) or a row per reading (long)."""
