"""The reader for the text logs of ESP32 chips."""
