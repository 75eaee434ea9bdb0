"""Mean errors that others have published on our datasets, for the leaderboard.

published.csv has the best method of each table in docs/benchmarks.md of the IndoorLoc library
(github.com/qdtiger/indoorloc, commit 75fbe809de). It uses the official splits, and on `hwild` it
leaves one person out, as we do.
"""

from pathlib import Path

PUBLISHED_ERRORS_PATH = Path(__file__).with_name("published.csv")
