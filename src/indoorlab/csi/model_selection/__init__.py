"""Splitting, fitting, cross-validation and evaluation of CSI models."""
