"""Baseline CSI models: the centroid, nearest neighbours and gradient-boosted trees."""
