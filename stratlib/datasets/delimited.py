"""CSV and TSV: find the separator and the rows' ends, and let pandas make the cells.

Left to itself, pandas lets a stray quote join rows without a word, takes a cut row for one with
empty cells, and cannot say on which line a row starts.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from stratlib._support.source import MAX_CHARACTERS, Source, check_length
from stratlib.datasets.columns import HEADER_WITHIN, Request

_ONE_COLUMN = "\0"  # a separator that no file holds
# A cell in quotes. One that is not properly closed runs on to the end.
_QUOTED = r'(?s)("(?<=(?:^|[{0}\n]) *")(?:[^"]*+(?:""[^"]*+)*+"(?=[{0}\n])|.*))'
_MOST_CELLS = 2**22  # at a time


class _Block(NamedTuple):
    """Whole rows. The first two arrays have one more entry, for the row that comes next."""

    data: bytes
    starts: np.ndarray  # of each row, in `data`
    lines: np.ndarray  # on which each starts
    widths: np.ndarray  # in cells


def find_separator(lines: list[str], request: Request) -> tuple[str, int]:
    """The separator that best splits a header among these lines, and that header's rank."""
    best_rank, best = 0, "\t" if "\t" in lines[0] else max(",;", key=lines[0].count)
    for line in lines:
        splits = {mark: next(csv.reader([line[:100_000]], delimiter=mark)) for mark in "\t,;|"}
        ranks = {m: request.header_rank(c.strip(' "') for c in splits[m]) for m in splits}
        mark = max(splits, key=lambda mark: (ranks[mark], len(splits[mark])))
        if ranks[mark] > best_rank:
            best_rank, best = ranks[mark], mark if len(splits[mark]) > 1 else _ONE_COLUMN
        if best_rank == 2:
            break
    return best, best_rank


def read_cells(source: Source, request: Request) -> Iterator[pd.DataFrame]:
    """The rows as strings, indexed by line. The cells that a short row lacks are missing."""
    top = list(islice(source.filled_lines(), HEADER_WITHIN)) or [""]
    mark = source.separator = find_separator(top, request)[0]
    size = 100 * max(request.rows, 1000)
    quoted = mark not in ("\t", _ONE_COLUMN) or _is_quoted(source, size)
    for data, starts, lines, widths in _blocks(source, quoted, size):
        # Under a row of words pandas reads no numbers, and it is three times as fast as with dtype.
        words = mark.join("x" * widths.max()).encode() + b"\n"
        cells = pd.read_csv(
            io.BytesIO(words + data),
            sep=mark,
            header=None,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )[1:]
        cells.index = lines[:-1]
        widths[np.diff(starts) == 1] = 0  # an empty line
        if widths.min() < cells.shape[1]:
            cells = cells.where(np.arange(cells.shape[1]) < widths[:, None])
        yield cells


def _blocks(source: Source, quoted: bool, size: int) -> Iterator[_Block]:
    data, line = b"", 1
    for more in source.blocks(size):
        data += more
        while data and (block := _whole_rows(data, line, source.separator, quoted)).data:
            for row in np.flatnonzero(np.diff(block.starts) > MAX_CHARACTERS):
                source.line = block.lines[row]
                check_length(len(data[block.starts[row] : block.starts[row + 1]].decode()))
            yield block
            data, line = data[len(block.data) :], block.lines[-1]
        if len(data) > 4 * MAX_CHARACTERS:
            break
    if data:
        source.line = line
        raise ValueError('a quote is not closed, or not doubled ("") in a cell')


def _whole_rows(data: bytes, line: int, separator: str, quoted: bool) -> _Block:
    """The rows with which `data` opens. A cell ends at a separator or a break outside quotes."""
    codes = np.frombuffer(data, np.uint8)
    borders = np.flatnonzero((codes == ord("\n")) | (codes == ord(separator)))
    edges = _quote_edges(data, separator) if quoted else np.empty(0, int)
    ends_cell = np.searchsorted(edges, borders, "right") & 1 == 0
    is_break = codes[borders] == ord("\n")
    ends = np.flatnonzero(is_break & ends_cell)
    widths = np.diff(np.cumsum(ends_cell)[ends], prepend=0)
    # pandas pads every row to the widest.
    ends = ends[np.maximum.accumulate(widths) * np.arange(len(ends)) < _MOST_CELLS]
    starts, lines = np.append(0, borders[ends] + 1), np.append(0, np.cumsum(is_break)[ends]) + line
    return _Block(data[: starts[-1]], starts, lines, widths[: len(ends)])


def _quote_edges(data: bytes, separator: str) -> np.ndarray:
    """The positions at which the text passes into quotes, and out of them, in turn."""
    codes = np.frombuffer(data, np.uint8)
    quotes, borders = np.flatnonzero(codes == ord('"')), list(f'{separator}\n"'.encode())
    if np.isin(codes[np.append(quotes[::2] - 1, quotes[1::2] + 1)], borders).all():
        return quotes  # as programs write them: none is inside a cell that has no quotes around it
    return np.cumsum([*map(len, regex.split(_QUOTED.format(separator).encode(), data))])


def _is_quoted(source: Source, size: int) -> bool:
    """Spreadsheets quote the cells of a TSV or a lone column. Scripts seldom do: theirs is text."""

    def full_rows(of_several_lines: bool) -> Iterator[list[list[bytes]]]:
        """The rows of which every line, split at every tab, has all the cells."""
        for data, starts, lines, widths in _blocks(source, True, size):
            for row in np.flatnonzero(((np.diff(lines) > 1) == of_several_lines) & (widths > 1)):
                text = data[starts[row] : starts[row + 1]]
                parts = [line.split(b"\t") for line in text.splitlines() if line]
                if all(len(part) == widths[row] for part in parts):
                    yield parts

    def shapes(cells: list[bytes]) -> list[tuple[int, bytes]]:
        """What a column's labels, or its ids, have in common."""
        return [(column, re.sub(rb"\d+", b"0", cell[:50])) for column, cell in enumerate(cells)]

    try:
        if not (doubtful := list(full_rows(True))):
            return True
    except ValueError:
        return False
    # Two stray quotes have joined whole rows if each line has a label or id like the others'.
    known = {shape for (cells,) in islice(full_rows(False), 1, None) for shape in shapes(cells)}
    columns = (column for parts in doubtful for column in zip(*map(shapes, parts), strict=True))
    return bool(known) and all(2 * sum(s in known for s in one) <= len(one) for one in columns)
