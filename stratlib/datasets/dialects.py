"""How a delimited file separates and quotes its cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from stratlib._support.source import Source
from stratlib.datasets.columns import Request

HEADER_WITHIN = 20  # rows
_ONE_COLUMN = "\0"  # a separator that no file holds


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells, however it is quoted."""
    return [cell.strip(' "') for cell in next(csv.reader([line[:100_000]], delimiter=separator))]


def find_separator(source: Source, request: Request) -> str:
    """The separator that best splits the header, or else the first line."""
    lines = list(islice(source.filled_lines(), HEADER_WITHIN)) or [""]
    best_rank, best = 0, "\t" if "\t" in lines[0] else max(",;", key=lines[0].count)
    for line in lines:
        splits = {mark: split_line(line, mark) for mark in "\t,;|"}
        ranks = {mark: request.header_rank(cells) for mark, cells in splits.items()}
        mark = max(splits, key=lambda mark: (ranks[mark], len(splits[mark])))
        if ranks[mark] > best_rank:
            best_rank, best = ranks[mark], mark if len(splits[mark]) > 1 else _ONE_COLUMN
    return best


def split_rows(source: Source, quoted: bool) -> Iterator[list[str]]:
    """Each row's cells, with `source.line` at the line where it starts."""
    reader = csv.reader(
        source,
        delimiter=source.separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            source.line, start = start, reader.line_num + 1
            yield cells
    except csv.Error as error:
        source.line = start
        raise _BadQuote(f'a quote is not closed, or not doubled ("") in a cell: {error}') from None


class _BadQuote(ValueError):
    pass


def is_quoted(source: Source) -> bool:
    """Spreadsheets quote the cells of a TSV or a lone column. Scripts seldom do: theirs is text."""
    if source.separator not in ("\t", _ONE_COLUMN):
        return True
    try:
        doubtful = [cells for cells in split_rows(source, True) if _spans_rows(cells)]
    except _BadQuote:
        return False
    if source.separator == _ONE_COLUMN or not doubtful:
        return True
    others = (cells for cells in split_rows(source, True) if not _spans_rows(cells))
    next(others, None)  # the header
    known = {_shape(column, cell) for cells in others for column, cell in enumerate(cells)}
    return not any(_is_several_rows(cells, known) for cells in doubtful)


def _spans_rows(cells: list[str]) -> bool:
    return any("\n" in cell and "\t" in cell for cell in cells)


def _shape(column: int, cell: str) -> tuple[int, str]:
    """What a column's labels, or its ids, have in common. Long cells are texts, and say nothing."""
    return column, re.sub(r"\d+", "0", cell) if len(cell) < 50 else ""


def _is_several_rows(cells: list[str], known: set[tuple[int, str]]) -> bool:
    """Whether two stray quotes have joined whole rows, each with its label or id, into one."""
    rows = [line.split("\t") for line in "\t".join(cells).split("\n") if line]
    if any(len(row) != len(cells) for row in rows):
        return False
    columns = [column for column, cell in enumerate(cells) if "\n" not in cell]
    familiar = [sum(_shape(column, row[column]) in known for row in rows) for column in columns]
    return not known or 2 * max(familiar, default=0) > len(rows)
