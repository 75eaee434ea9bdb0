"""The `Paper` contract, the evidence that claims are tested on, and a package for each paper."""
