"""A user's file, compressed or not, read line by line, with errors that name the place."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

MAX_CHARACTERS = 1_000_000
_DAMAGE = (EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, NotImplementedError)
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        members = [member for member in members if not member.filename.startswith("__MACOSX/")]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise ValueError("a zip archive must hold one file, with no password: unpack it first")
        return archive.open(members[0])


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise ValueError(f"a line or example may hold at most {MAX_CHARACTERS:,} characters")


class Source:
    """A local file. Iterating gives its lines, and keeps in `line` the one that an error names."""

    def __init__(self, path: str | Path, encoding: str = "utf-8") -> None:
        self.path, self.encoding = Path(path).expanduser(), encoding
        if not self.path.is_file():
            raise FileNotFoundError(f"{path} is not a file on this machine")
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}") from None
        name = Path(self.path.name.lower())
        self._opener = _OPENERS.get(name.suffix, open)
        self.suffix = Path(name.stem).suffix if name.suffix in _OPENERS else name.suffix
        self.line = 0
        self.hint = ""  # follows the cause in an error
        self.dropped: Counter[str] = Counter()

    def open(self) -> IO[bytes]:
        return self._opener(self.path, "rb")

    def __iter__(self) -> Iterator[str]:
        # A strict decoder would fail a whole buffer ahead of the line at fault.
        with io.TextIOWrapper(self.open(), self.encoding, "surrogateescape") as file:
            lines = iter(lambda: file.readline(MAX_CHARACTERS + 1), "")
            for self.line, text in enumerate(lines, 1):
                check_length(len(text))
                if "\0" in text or (not text.isascii() and _NOT_TEXT.search(text)):
                    raise UnicodeError
                yield text.removeprefix("\ufeff")

    def filled_lines(self) -> Iterator[str]:
        """The lines that are not blank, without their ends."""
        return (text.rstrip("\n") for text in self if text.strip())

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Give every fault of the file as a ValueError that starts with its name and line."""
        try:
            yield
        except PermissionError:
            raise
        except (ValueError, OSError, *_DAMAGE) as error:
            problem = str(error)
            if isinstance(error, UnicodeError):
                problem = (
                    f"this is not {self.encoding} text, or it holds a NUL. Save it as UTF-8, or "
                    "set the `encoding` option, for example to cp1252 or utf-16"
                )
            elif not isinstance(error, ValueError):
                problem = f"the file is damaged, or not what its name says ({error})"
            place = f", line {self.line}" if self.line else ""
            raise ValueError(f"{self.path}{place}: {problem}{self.hint}") from None
