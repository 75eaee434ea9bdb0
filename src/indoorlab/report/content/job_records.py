"""jobs.csv, which records the commit and the cost of each job behind a run's outcomes."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from indoorlab.core.errors import InputError
from indoorlab.core.tables.tabular import write_table


class JobRecord(NamedTuple):
    """One row of jobs.csv. The fields are those of the job's manifest."""

    name: str
    commit: str
    cpu_seconds: float
    peak_memory_mb: int

    @property
    def dataset(self) -> str:
        """The dataset that the job belongs to, or "" if several share it."""
        return self.name.partition("/")[0] if "/" in self.name else ""


def write_job_records(path: Path, jobs: Iterable[JobRecord]) -> None:
    """Write the last of `jobs` of each name to `path`, or delete the file if there are none."""
    jobs_by_name = {job.name: job for job in jobs}
    if jobs_by_name:
        write_table(path, [jobs_by_name[name]._asdict() for name in sorted(jobs_by_name)])
    else:
        path.unlink(missing_ok=True)


def read_job_records(path: Path) -> list[JobRecord]:
    """Return the jobs in `path`, or [] if it is missing. Raise `InputError` if it is invalid."""
    if not path.is_file():
        return []
    with path.open(encoding="utf-8", newline="") as stream:
        try:
            return [
                JobRecord(name, commit, float(cpu_seconds), int(peak_memory_mb))
                for name, commit, cpu_seconds, peak_memory_mb in list(csv.reader(stream))[1:]
            ]
        except ValueError as error:
            raise InputError(f"{path}: not a table of jobs ({error}); restore it") from error
