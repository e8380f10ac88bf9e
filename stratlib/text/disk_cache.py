"""Results kept on disk, in one SQLite file that runs may share and may be killed over."""

import os
import sqlite3
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from stratlib._support.files import cache_folder, content_key


def can_write(path: Path) -> bool:
    """Whether a file of the cache can be written. If not, work goes on without, and says so."""
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.exists(place))
    if os.access(nearest, os.W_OK) and (nearest == path or nearest.is_dir()):
        return True
    advice = "set STRATLIB_CACHE to a folder that can be written"
    warnings.warn(f"nothing new is kept in {cache_folder()}: {advice}", stacklevel=1)
    return False


@dataclass
class DiskCache:
    """The file `NAME.sqlite` of the cache folder. A `version` says what made the results."""

    name: str
    max_bytes: int = 500_000_000

    @property
    def path(self) -> Path:
        return cache_folder() / f"{self.name}.sqlite"

    def read[T: Hashable](self, version: str, texts: Sequence[T]) -> dict[T, bytes]:
        """The stored results for those of the texts that have one."""
        found: dict[T, bytes] = {}
        if not os.path.isfile(self.path):
            return found
        with self._database() as database:
            for batch in batched(texts, 500):
                wanted = {content_key(version, text): text for text in batch}
                query = f"SELECT * FROM {self.name} WHERE key IN ({','.join('?' * len(wanted))})"
                for key, result in database.execute(query, list(wanted)).fetchall():
                    found[wanted[key]] = result
        return found

    def write[T: Hashable](self, version: str, results: Mapping[T, bytes]) -> None:
        """Store results. Once the file is full, the older half makes room."""
        if not can_write(self.path):
            return
        rows = [(content_key(version, text), result) for text, result in results.items()]
        with self._database() as database:
            database.executemany(f"INSERT OR IGNORE INTO {self.name} VALUES (?, ?)", rows)
            pages, free, page_size = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            if (pages - free) * page_size > self.max_bytes:
                middle = f"SELECT (MIN(rowid) + MAX(rowid)) / 2 FROM {self.name}"
                database.execute(f"DELETE FROM {self.name} WHERE rowid <= ({middle})")

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """The cache, for one transaction."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                # The journal alone survives a killed process, and waiting for the disk is slow.
                database.execute("PRAGMA synchronous = OFF")
                columns = "key TEXT PRIMARY KEY, result BLOB"
                database.execute(f"CREATE TABLE IF NOT EXISTS {self.name} ({columns})")
                yield database
        except (OSError, sqlite3.DatabaseError) as error:
            raise OSError(
                f"cannot use the cache {self.path} ({error}): delete it, "
                "set STRATLIB_CACHE to another folder, or pass cache=False"
            ) from error
