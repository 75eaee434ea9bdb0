"""Errors for duplicate, missing and invalid rows, shared by capture and trace scoring."""

from collections.abc import Callable

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.messages import truncate_items

MAX_REPORTED_ERRORS = 20  # a table may have millions of invalid rows


def format_errors(indices: np.ndarray, format_error: Callable[[int], str]) -> list[str]:
    """Format the first `MAX_REPORTED_ERRORS` of `indices`, and append a count of the others."""
    return truncate_items(indices, MAX_REPORTED_ERRORS, lambda index: format_error(int(index)))


def find_first_occurrences(*keys: np.ndarray) -> np.ndarray:
    """Return, for each row, the index of the first row that is equal in all `keys`.

    Each key is a numeric array of shape (rows,). A row that is no duplicate gets its own index.
    """
    sort_indices = np.lexsort(keys)  # stable, so equal rows stay in the table's order
    group_start_mask = np.arange(len(sort_indices)) == 0
    for key in keys:
        group_start_mask[1:] |= np.diff(key[sort_indices]) != 0
    first_indices = np.empty_like(sort_indices)
    first_indices[sort_indices] = sort_indices[group_start_mask][np.cumsum(group_start_mask) - 1]
    return first_indices


def validate_unique_rows(
    path: StrPath,
    line_numbers: np.ndarray,
    first_indices: np.ndarray,
    describe_row: Callable[[int], str],
) -> None:
    """Raise `InputError` if any row of a table duplicates an earlier one.

    Args:
        path: The table's path, for messages.
        line_numbers: The line number of each row in the file.
        first_indices: The result of `find_first_occurrences`.
        describe_row: Takes a row index, and names what that row predicts.
    """

    def format_error(row_index: int) -> str:
        return (
            f"{path}, row {line_numbers[row_index]}: {describe_row(row_index)} "
            f"repeats row {line_numbers[first_indices[row_index]]}"
        )

    duplicate_indices = np.flatnonzero(first_indices != np.arange(len(first_indices)))
    if len(duplicate_indices):
        raise InputError(*format_errors(duplicate_indices, format_error))


def build_missing_rows_error(path: StrPath, errors: list[str]) -> InputError:
    """Return an error with the messages in `errors`, followed by advice to use `--partial`."""
    return InputError(
        *errors,
        f"{path}: required rows are missing, so the error could be underestimated. To score only "
        "the remaining rows, use `indoorlab score --partial` (in Python, partial=True)",
    )


class ErrorCollector(list[str]):
    """A list of row errors, which raises as soon as it exceeds `MAX_REPORTED_ERRORS`."""

    def add(self, error: InputError) -> None:
        """Append the messages of `error`, and raise `InputError` if the limit is exceeded."""
        self.extend(error.args)
        if len(self) > MAX_REPORTED_ERRORS:
            raise InputError(
                *self[:MAX_REPORTED_ERRORS], "and more; the rest of the table was not read"
            )

    def raise_errors(self) -> None:
        """Raise `InputError` with the collected messages, if there are any."""
        if self:
            raise InputError(*self)
