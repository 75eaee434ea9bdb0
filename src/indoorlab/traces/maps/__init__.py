"""Floor plans, and the rasters, features and zones that are derived from them."""
