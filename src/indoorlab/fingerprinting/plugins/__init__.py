"""Adapters that turn a user's estimator into a model, for any signal."""
