"""The default RSSI model, which fuses a radio map, nearest neighbours and a classifier."""
