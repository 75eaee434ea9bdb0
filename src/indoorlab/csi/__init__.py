"""Wi-Fi CSI fingerprinting, from capture files to position estimates."""
