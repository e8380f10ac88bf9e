"""Results are written aside and moved into place only once their notebook has succeeded."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from stratlib._support.files import atomic, cache_folder


@contextmanager
def staging() -> Iterator[Path]:
    with TemporaryDirectory(prefix="stratlib-") as folder:
        yield Path(folder)


def publishing() -> FileLock:
    """Hold this while choosing a folder and filling it, so that two runs never interleave."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(cache_folder() / "results.lock")


def check_writable(out: Path) -> None:
    """Fail before the work rather than after it."""
    out.mkdir(parents=True, exist_ok=True)
    TemporaryDirectory(dir=out, prefix=".draft-").cleanup()


def publish(stage: Path, out: Path) -> None:
    """Copy every staged file to the same place under `out`, each in one step."""
    files = [path for path in stage.rglob("*") if path.is_file()]
    # The record goes first: from then on, a quick run knows to keep away from a full run's files.
    for path in sorted(files, key=lambda path: not path.name.endswith(".run.json")):
        with atomic(out / path.relative_to(stage)) as draft:
            shutil.copyfile(path, draft)
