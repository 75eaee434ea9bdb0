"""Prediction with a fitted CSI model, including outlier detection and imputation."""
