"""The `robust` model, its components and its ablations."""
