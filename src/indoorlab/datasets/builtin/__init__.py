"""The built-in dataset definitions, one per module."""
