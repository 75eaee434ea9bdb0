"""Adapters that turn a plugin estimator or torch module into a CSI model."""
