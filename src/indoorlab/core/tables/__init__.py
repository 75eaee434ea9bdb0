"""Reading, writing and validating CSV and xlsx tables."""
