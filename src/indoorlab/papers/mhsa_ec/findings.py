"""The headline finding on data leakage under the random split."""

from indoorlab.core.protocols import Protocol
from indoorlab.papers.findings import Finding, RunSummary, format_count, format_metres
from indoorlab.papers.labels import join_names
from indoorlab.papers.mhsa_ec.methods import MHSA_EC


def summarise_split_leakage(run: RunSummary) -> Finding | None:
    """Compare MHSA-EC's mean error under the random split and under the headline protocol."""
    lookup, phrases, optimistic_count = run.numbers, [], 0
    for name in run.list_measured_names("csi"):
        if not (random_row := lookup.get_row(name, Protocol.RANDOM, MHSA_EC.name, "mean_m")):
            continue
        headline_protocol = lookup.list_protocols(name)[0]
        if headline_row := lookup.get_row(name, headline_protocol, MHSA_EC.name, "mean_m"):
            optimistic_count += random_row.high < headline_row.low
            phrases.append(
                f"{format_metres(random_row.value)} against "
                f"{format_metres(headline_row.value)} on {name}"
            )
    if not phrases:
        return None
    count_text = format_count(optimistic_count, len(phrases), "dataset")
    return Finding(
        f"The random split underestimates MHSA-EC's error on {count_text}.",
        f"Its mean error under that split, and under the headline protocol: {join_names(phrases)}.",
    )
