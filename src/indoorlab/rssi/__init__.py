"""Tables of Wi-Fi or Bluetooth signal strengths to positions, floors and buildings."""
