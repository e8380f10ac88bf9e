"""Parses kept on disk, in one SQLite file that runs may share and may be killed over."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched

from stratlib.files import cache_folder, content_key
from stratlib.text.dependency import Parse
from stratlib.text.parsers import Text

MAX_BYTES = 500_000_000


def read_parses(version: str, texts: Sequence[Text]) -> dict[Text, Parse]:
    """The stored parses of these texts by this version of a parser."""
    found = {}
    with _database() as database:
        for batch in batched(texts, 500):
            wanted = {content_key(version, text): text for text in batch}
            query = f"SELECT key, parse FROM parses WHERE key IN ({','.join('?' * len(wanted))})"
            for key, parse in database.execute(query, list(wanted)).fetchall():
                found[wanted[key]] = json.loads(parse)
    return found


def write_parses(version: str, parses: dict[Text, Parse]) -> None:
    """Store parses. Once the file is full, the older half makes room."""
    rows = [(content_key(version, text), json.dumps(parse)) for text, parse in parses.items()]
    with _database() as database:
        database.executemany("INSERT OR IGNORE INTO parses VALUES (?, ?)", rows)
        pages, free, page_size = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        if (pages - free) * page_size > MAX_BYTES:
            middle = "SELECT (MIN(rowid) + MAX(rowid)) / 2 FROM parses"
            database.execute(f"DELETE FROM parses WHERE rowid <= ({middle})")


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """The cache, for one transaction."""
    path = cache_folder() / "parses.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            # The journal alone survives a killed process; waiting for the disk outlasts a parse.
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS parses (key TEXT PRIMARY KEY, parse TEXT)")
            yield database
    except (OSError, sqlite3.DatabaseError) as error:
        raise OSError(
            f"cannot use the parse cache {path} ({error}): delete it, "
            "set STRATLIB_CACHE to another folder, or pass cache=False"
        ) from error
