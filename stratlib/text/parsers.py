"""What every parser offers, and how a model on disk is told from its rewritten self."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Protocol

from stratlib.text.dependency import Parse

# A raw text, or the tokens that the parser must keep as they are.
type Text = str | tuple[str, ...]


class Parser(Protocol):
    """A hashable description of a model, which loads on first use, once per process."""

    work_per_character: ClassVar[float]

    def parse(self, texts: Sequence[Text]) -> list[Parse]: ...

    def version(self) -> str: ...

    def __hash__(self) -> int: ...


def characters(text: Text) -> int:
    return len(text if isinstance(text, str) else " ".join(text))


def fingerprint(files: Iterable[Path]) -> str:
    """A short name for the contents of some files. One that has not changed is read only once."""
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, files)):
        status = path.stat()
        digest.update(
            _digest(path.absolute(), status.st_size, status.st_ctime_ns, status.st_mtime_ns)
        )
    return digest.hexdigest()[:12]


@lru_cache(maxsize=4096)
def _digest(path: Path, *state: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
