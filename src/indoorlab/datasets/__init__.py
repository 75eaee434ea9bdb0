"""Pinned datasets: their definitions, download and verification.

A dataset definition file needs only the names exported here. docs/data.md describes them.
"""

from indoorlab.datasets.dataset import Dataset
from indoorlab.datasets.info import Traits
from indoorlab.datasets.sources import Archive, File, Git, Simulator, Urls

__all__ = ["Archive", "Dataset", "File", "Git", "Simulator", "Traits", "Urls"]
