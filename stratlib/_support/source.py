"""A user's file, compressed or not, read line by line, with errors that name the place."""

import bz2
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO

MAX_CHARACTERS = 1_000_000
ANY_LENGTH = 2**62
_DAMAGE = (EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, NotImplementedError)
NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # a NUL, or bytes that did not decode
_SYSTEM_FILES = ("__MACOSX", "Thumbs.db", "desktop.ini")


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not re.match("__MACOSX/|.*/$", m.filename)]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise ValueError("a zip archive must hold one file, with no password: unpack it first")
        return archive.open(members[0])


_OPENERS: dict = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise ValueError(f"a line or example may hold at most {MAX_CHARACTERS:,} characters")


def _tidy(text: str) -> str:
    """Plain line ends, and no byte-order mark, of which joined files have several."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "\r" in text:
        text = re.sub(r"\r++\n?", lambda run: "\n" if "\n" in run[0] else " " * len(run[0]), text)
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")


class Source:
    """A local file. Reading it keeps in `line` the place that an error names.

    `encoding=None` is for callers that offer no such option: the file must be UTF-8.
    """

    def __init__(self, path: str | Path, encoding: str | None = None) -> None:
        self.path = Path(path).expanduser()
        if not self.path.exists():
            raise FileNotFoundError(f"{path} is not a file on this machine")
        self.encoding, self._has_option = encoding or "utf-8", encoding is not None
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}") from None
        name = Path(self.path.name.lower())
        self._opener = _OPENERS.get(name.suffix, open)
        self.suffix = Path(name.stem).suffix if name.suffix in _OPENERS else name.suffix
        self.line = self.header_line = 0
        self.name_place: Callable[[int], str] = "line {}".format  # a workbook counts rows
        self.hint = ""  # follows the cause in an error
        self.separator = ""  # of a delimited file's cells
        self.is_composed = True  # whether the blocks so far had their accents composed (NFC)
        self.spellings: dict[str, str] = {}  # of the columns' names, as the file has them
        self.taken: dict[str, str | Path] = {}  # where the text and the label come from
        self.dropped: Counter[str] = Counter()

    def open(self) -> IO[bytes]:
        if not self.path.is_file():  # readers go through a file more than once
            raise ValueError("this is a folder or a pipe, and a file is needed")
        return self._opener(self.path, "rb")

    @cached_property
    def _newline(self) -> str | None:
        """A carriage return alone ends a line only in a file whose first line ends so."""
        with self._open_text("") as file:
            return None if re.match(r"[^\r\n]*+\r++(?!\n)", file.read(20_000)) else "\n"

    def _open_text(self, newline: str | None) -> IO[str]:
        # A strict decoder would fail a whole buffer ahead of the line at fault.
        return io.TextIOWrapper(self.open(), self.encoding, "surrogateescape", newline)

    def lines(self, longest: int = MAX_CHARACTERS, checked: bool = True) -> Iterator[str]:
        """The lines. Unless `checked`, long ones are cut, and bad bytes become surrogates."""
        with self._open_text(self._newline) as file:
            for self.line, text in enumerate(iter(partial(file.readline, longest + 1), ""), 1):
                if checked and len(text) > longest:
                    check_length(len(text))
                if checked and ("\0" in text or not text.isascii()) and NOT_TEXT.search(text):
                    raise UnicodeError
                yield _tidy(text)

    def blocks(self, size: int) -> Iterator[bytes]:
        """Whole lines as UTF-8, about `size` characters at a time."""
        with self._open_text(self._newline) as file:
            while text := _tidy(file.read(size) + file.readline(MAX_CHARACTERS + 1)):
                self.is_composed = self.is_composed and unicodedata.is_normalized("NFC", text)
                try:
                    data = text.encode()
                except UnicodeError:
                    data = b"\0"
                if b"\0" in data:
                    all(self.lines())  # which fails on the line at fault
                yield data if data.endswith(b"\n") else data + b"\n"

    def filled_lines(self) -> Iterator[str]:
        """The lines that are not blank, without their ends."""
        return (text.rstrip("\n") for text in self.lines() if text.strip())

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Give every fault of the file as a ValueError that starts with its name and line."""
        try:
            yield
        except PermissionError:
            raise
        except (ValueError, OSError, *_DAMAGE) as error:
            problem = f"the file is damaged, or not what its name says ({error})"
            if isinstance(error, UnicodeError):
                option = ", or set the `encoding` option, for example to cp1252 or utf-16"
                problem = f"this is not {self.encoding} text, or it holds a NUL. Save it as UTF-8"
                problem += option if self._has_option else ""
            elif isinstance(error, ValueError):
                problem = f"{error}{self.hint}"
            place = f", {self.name_place(self.line)}" if self.line else ""
            raise ValueError(f"{self.path}{place}: {problem}") from None


def visible_files(path: str | Path) -> list[Path]:
    """The file itself, or all that are under the folder, less hidden ones and the system's."""
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"no file or folder {path}")
    if not path.is_dir():
        return [path]

    def is_visible(file: Path) -> bool:
        names = file.relative_to(path).parts
        return not any(name.startswith(".") or name in _SYSTEM_FILES for name in names)

    return sorted(file for file in path.rglob("*") if file.is_file() and is_visible(file))


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines of a UTF-8 file, or of all the files in a folder."""
    for source in map(Source, visible_files(path)):
        with source.naming_errors():
            yield from source.lines(ANY_LENGTH)
