"""Radio and magnetic fingerprints, and the maps that are fitted to them."""
