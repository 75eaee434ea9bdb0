"""The workflow steps of the RSSI study."""
