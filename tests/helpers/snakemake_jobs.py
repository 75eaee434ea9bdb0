"""Identifies Snakemake's jobs by rule name, so that tests do not depend on the rules' messages."""

import re

from tests.helpers.snakemake_runner import query_snakemake


def parse_job_counts(output):
    """Return the number of jobs of each rule, from the "Job stats" table in Snakemake's output."""
    table = re.search(r"(?ms)^Job stats:$(.*?)^total +\d+$", output)
    assert table, output
    return {rule: int(count) for rule, count in re.findall(r"(?m)^(\S+) +(\d+)$", table[1])}


def list_pending_jobs(*arguments, **options):
    """Return a (rule name, output file) pair for each file that Snakemake would build."""
    output = query_snakemake(*arguments, "--summary", **options)
    header, *rows = (line.split("\t") for line in output.splitlines() if "\t" in line)
    records = [dict(zip(header, row, strict=True)) for row in rows]
    assert records, output
    return {(row["rule"], row["output_file"]) for row in records if row["plan"] != "no update"}
