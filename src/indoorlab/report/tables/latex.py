"""Rendering of a table as LaTeX floats that fit the page, with all text escaped."""

import math
import re
import textwrap
from collections.abc import Iterator

from indoorlab.report.tables.grid import Grid, GridCell, Heading, RowGroup

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[*"}  # \\ would parse these as arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "\N{MINUS SIGN}": "$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "≈": r"$\approx$",
        "→": r"$\rightarrow$",
    }
)
_MAX_FLOAT_LINES = 34  # at \footnotesize, which leaves room on the page for a long caption
_LINE_CHARACTERS = 80  # at \footnotesize, across the text width of an article
_HEADING_CHARACTERS = 10  # a heading wraps at this width, or at its cells' width if that is larger
_WRAP_CHARACTERS = 30
_EM_PER_CHARACTER = 0.5

_FLOAT_TEMPLATE = r"""\begin{table}[tbp]
\centering
\caption{%(caption)s}%(label)s
\smallskip\footnotesize\setlength{\tabcolsep}{4pt}
\sbox0{\begin{tabular}{@{}%(columns)s@{}}
\toprule
%(body)s
\bottomrule
\end{tabular}}
\ifdim\wd0>\linewidth \resizebox{\linewidth}{!}{\usebox0}\else \usebox0\fi
\end{table}
"""


def escape_latex(text: str) -> str:
    """Return `text` with whitespace collapsed and LaTeX's special characters escaped."""
    escaped_text = " ".join(text.split()).translate(_ESCAPES)
    return re.sub("-(?=-)", r"-\\kern0pt", escaped_text)  # stops "--" from becoming a dash


def format_latex_table(grid: Grid, key: str, title: str, caption: str) -> str:
    """Render `grid` as LaTeX, with the label `tab:KEY` and a caption of `title` and `caption`.

    A long table continues in further floats, which also works in two-column documents.
    """
    floats = ["% Needs \\usepackage{array,booktabs,graphicx}.\n"]
    for index, chunk in enumerate(_iter_chunks(grid)):
        caption_text = f"{title}, continued." if index else f"{title.rstrip('.')}. {caption}"
        substitutions = {
            "caption": escape_latex(caption_text),
            "label": "" if index else f"\\label{{tab:{key}}}",
            "columns": "".join(map(_format_column_spec, grid.headings)),
            "body": "\n".join(_iter_body_lines(chunk, _should_stack_intervals(grid))),
        }
        floats.append(_FLOAT_TEMPLATE % substitutions)
    return "".join(floats)


def _measure_column_widths(grid: Grid, inline_intervals: bool) -> list[int]:
    """Return the width of each column's widest cell, in characters."""

    def measure_width(cell: GridCell) -> int:
        lengths = len(cell.text), len(cell.interval)
        return min(_WRAP_CHARACTERS, sum(lengths) if inline_intervals else max(lengths))

    return [max(map(measure_width, cells)) for cells in zip(*grid.rows, strict=True)]


def _should_stack_intervals(grid: Grid) -> bool:
    """Return True if inline intervals would make the table over 25% wider than a line."""
    widths = _measure_column_widths(grid, inline_intervals=True)
    return sum(width + 3 for width in widths) > 1.25 * _LINE_CHARACTERS


def _iter_chunks(grid: Grid) -> Iterator[Grid]:
    """Yield consecutive parts of `grid` that each fit in one float."""
    stack_intervals = _should_stack_intervals(grid)

    def count_lines(chunk: Grid) -> int:
        title_line_count = sum(
            math.ceil(len(group.title) / _LINE_CHARACTERS) for group in chunk.groups
        )
        return title_line_count + sum(
            max(count_cell_lines(cell) for cell in row) for row in chunk.rows
        )

    def count_cell_lines(cell: GridCell) -> int:
        text_line_count = len(textwrap.wrap(cell.text, _WRAP_CHARACTERS))
        return max(1, text_line_count) + (stack_intervals and bool(cell.interval))

    remainder = grid
    while remainder.groups:
        feasible_row_counts = (
            row_count
            for row_count in range(_MAX_FLOAT_LINES, 1, -1)
            if count_lines(remainder.split(row_count)[0]) <= _MAX_FLOAT_LINES
        )
        chunk, remainder = remainder.split(next(feasible_row_counts, 1))
        yield chunk


def _format_column_spec(heading: Heading) -> str:
    if heading.is_wrapped:
        return rf">{{\raggedright\arraybackslash}}p{{{_WRAP_CHARACTERS * _EM_PER_CHARACTER:g}em}}"
    return "r" if heading.is_numeric else "l"


def _iter_body_lines(grid: Grid, stack_intervals: bool) -> Iterator[str]:
    widths = _measure_column_widths(grid, inline_intervals=not stack_intervals)
    yield " & ".join(map(_format_heading, grid.headings, widths, strict=True)) + r" \\"
    for group in grid.groups:
        yield r"\midrule"
        if group.title:
            yield _format_group_title(group, len(grid.headings))
        for row in group.rows:
            yield " & ".join(_format_cell(cell, stack_intervals) for cell in row) + r" \\"


def _format_heading(heading: Heading, width: int) -> str:
    lines = textwrap.wrap(heading.text, max(width, _HEADING_CHARACTERS), break_long_words=False)
    return _stack_lines([*map(escape_latex, lines)], "b", "r" if heading.is_numeric else "l")


def _format_group_title(group: RowGroup, column_count: int) -> str:
    column_spec = r"p{0.97\linewidth}" if len(group.title) > _LINE_CHARACTERS / 2 else "l"
    title = escape_latex(group.title)
    return rf"\multicolumn{{{column_count}}}{{@{{}}{column_spec}}}{{\emph{{{title}}}}} \\"


def _format_cell(cell: GridCell, stack_intervals: bool) -> str:
    text = rf"\textbf{{{escape_latex(cell.text)}}}" if cell.is_best else escape_latex(cell.text)
    if not cell.interval:
        return text
    parts = [text, rf"{{\scriptsize {escape_latex(cell.interval)}}}"]
    return _stack_lines(parts, "t", "r") if stack_intervals else " ".join(parts)


def _stack_lines(lines: list[str], vertical_alignment: str, horizontal_alignment: str) -> str:
    body = r"\\".join(lines)
    if len(lines) < 2:
        return body
    column_spec = f"@{{}}{horizontal_alignment}@{{}}"
    return rf"\begin{{tabular}}[{vertical_alignment}]{{{column_spec}}}{body}\end{{tabular}}"
