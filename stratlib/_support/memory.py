"""Doing nothing twice: within one call by `memo`, and from run to run by `DiskCache`."""

import sqlite3
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

from stratlib._support.files import cache_folder, content_key

_memos: ContextVar[dict | None] = ContextVar("memos", default=None)


@contextmanager
def one_call() -> Iterator[None]:
    """Keep every `memo` until the outermost such block ends. Also works as a decorator."""
    memos = _memos.get()
    token = _memos.set({} if memos is None else memos)
    try:
        yield
    finally:
        _memos.reset(token)


def memo(owner: Hashable) -> dict:
    """The results that `owner`, such as a parser, has already produced in the current call."""
    memos = _memos.get()
    return {} if memos is None else memos.setdefault(owner, {})


@dataclass
class DiskCache:
    """Results in the file `NAME.sqlite` of the cache folder, which several runs may share.

    A result is filed under its input and a `version`, which says what made it. No run depends on
    the file: a damaged one is begun again, and one that cannot be written gives a warning.
    """

    name: str
    encode: Callable[[Any], bytes] = bytes
    decode: Callable[[bytes], Any] = bytes
    max_bytes: int = 500_000_000

    @property
    def path(self) -> Path:
        return cache_folder() / f"{self.name}.sqlite"

    def fetch[T: Hashable](
        self, version: str, inputs: Sequence[T], make: Callable[[list[T]], Iterable[dict]]
    ) -> Iterator[dict[T, Any]]:
        """Yield the stored results, and then store and yield each batch that `make` adds."""
        yield (found := self.read(version, inputs))
        for batch in make([each for each in inputs if each not in found]):
            self.write(version, batch)
            yield batch

    def read[T: Hashable](self, version: str, inputs: Sequence[T]) -> dict[T, Any]:
        """The stored results for those of the inputs that have one."""
        found: dict[T, Any] = {}
        with suppress(OSError), self._database() as database:
            for batch in batched(inputs, 500):
                wanted = {content_key(version, each): each for each in batch}
                query = f"SELECT * FROM {self.name} WHERE key IN ({','.join('?' * len(wanted))})"
                for key, result in database.execute(query, list(wanted)).fetchall():
                    with suppress(ValueError):  # a damaged result is made again
                        found[wanted[key]] = self.decode(result)
        return found

    def write(self, version: str, results: Mapping) -> None:
        """Store results. Once the file is full, the older half makes room."""
        rows = [(content_key(version, each), self.encode(results[each])) for each in results]
        used = "SELECT (page_count - freelist_count) * page_size"
        used += " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        try:
            with self._database() as database:
                database.executemany(f"INSERT OR REPLACE INTO {self.name} VALUES (?, ?)", rows)
                if database.execute(used).fetchone()[0] > self.max_bytes:
                    middle = f"SELECT (MIN(rowid) + MAX(rowid)) / 2 FROM {self.name}"
                    database.execute(f"DELETE FROM {self.name} WHERE rowid <= ({middle})")
        except OSError as error:
            advice = "set STRATLIB_CACHE to a folder that can be written"
            warnings.warn(f"nothing new is kept in {self.path} ({error}): {advice}", stacklevel=1)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """The cache, for one transaction. Every failure is an OSError."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                # The journal alone survives a killed process, and waiting for the disk is slow.
                database.execute("PRAGMA synchronous = OFF")
                columns = "key TEXT PRIMARY KEY, result BLOB"
                database.execute(f"CREATE TABLE IF NOT EXISTS {self.name} ({columns})")
                yield database
        except sqlite3.DatabaseError as error:
            if type(error) is sqlite3.DatabaseError:  # damage, not a lock or a full disk
                self.path.unlink()
            raise OSError(error) from error
