"""Directories of the repository that tests read."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
TEST_DATA_DIRECTORY = REPOSITORY_ROOT / "tests/data"
SAVED_MODELS_DIRECTORY = TEST_DATA_DIRECTORY / "saved_models"
