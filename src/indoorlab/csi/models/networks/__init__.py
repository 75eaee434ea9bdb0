"""The neural networks of the MHSA-EC paper, and CPU-optimised layers for them."""
