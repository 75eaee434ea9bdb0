"""The regression check against the reference run: `indoorlab check` and `indoorlab accept`."""
