"""The numbers that the paper publishes, and the statistics recomputed from its leaderboard."""

import csv
from pathlib import Path

import numpy as np

from indoorlab.core.protocols import Protocol
from indoorlab.papers.rows import Result


def _read_csv(file_name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(file_name).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def read_leaderboard() -> list[dict[str, str]]:
    """Return the rows of the paper's Table 1, transcribed in leaderboard.csv."""
    return _read_csv("leaderboard.csv")


def load_published_results() -> list[Result]:
    """Return the paper's stated values, its leaderboard scores and their recomputed statistics."""
    rows = []
    for row in _read_csv("published.csv"):
        value, low, high = (float(row[column] or "nan") for column in ("value", "low", "high"))
        row_prefix = ("competition", "published", "stated", row["method"], row["metric"])
        rows.append(Result(*row_prefix, value, low, high))
    teams = read_leaderboard()
    public_scores = np.array([float(team["Public"]) for team in teams])
    private_scores = np.array([float(team["Private"]) for team in teams])
    for protocol, scores in ((Protocol.PUBLIC, public_scores), (Protocol.PRIVATE, private_scores)):
        rows += [
            Result("competition", "published", protocol, f"rank {team['Rank']}", "score_m", score)
            for team, score in zip(teams, scores.tolist(), strict=True)
        ]
    return rows + _recompute_statistics(public_scores, private_scores)


def _recompute_statistics(public_scores: np.ndarray, private_scores: np.ndarray) -> list[Result]:
    """Recompute the paper's statistics of Table 1 from its scores, given in rank order."""
    correlation = np.corrcoef(public_scores, private_scores)[0, 1]
    values = {
        ("ranks 1-18", "worst_score_m"): private_scores.max(),
        ("ranks 1-18", "public_private_correlation"): correlation,
    }
    for first_rank, last_rank in ((1, 5), (6, 15)):
        scores = private_scores[first_rank - 1 : last_rank]
        rank_label = f"ranks {first_rank}-{last_rank}"
        values[rank_label, "mean_score_m"] = scores.mean()
        values[rank_label, "sd_m"] = scores.std()
        values[rank_label, "mean_gap_m"] = np.diff(scores).mean()
    row_prefix = ("competition", "recomputed", "table-1")
    return [Result(*row_prefix, *key, float(value)) for key, value in values.items()]
