"""The workflow's steps for CSI datasets: preparation, tuning and training."""
