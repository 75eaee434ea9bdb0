"""Verdicts across datasets: the primary tests, the null controls, and their selection."""
