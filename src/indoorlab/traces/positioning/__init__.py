"""The competition paper's regressors from scans to positions: kNN, boosted trees and networks."""
