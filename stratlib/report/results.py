"""Results are written aside, and moved into place only once all of them exist."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

from stratlib._support.files import atomic, content_key


def records(out: Path) -> list[dict]:
    """The record of each run that has written to `out`."""
    return [json.loads(path.read_bytes()) for path in sorted(out.glob("figures/**/*.run.json"))]


def results_folder(out: Path, quick: bool) -> Path:
    """`out`, or `out/quick` where a quick run would overwrite the results of a full one."""
    while quick and any(not record["settings"].get("quick") for record in records(out)):
        out = out / "quick"
    return out


def check_writable(out: Path) -> None:
    """Fail before the work rather than after it."""
    out.mkdir(parents=True, exist_ok=True)
    TemporaryDirectory(dir=out, prefix=".draft-").cleanup()


@contextmanager
def staging() -> Iterator[Path]:
    """An empty folder to fill and then `publish`."""
    with TemporaryDirectory(prefix="stratlib-") as folder:
        yield Path(folder)


def publish(stage: Path, out: Path, quick: bool = False, keep: Sequence[str] = ()) -> Path:
    """Copy each staged file to its place in `results_folder(out, quick)`, and return that folder.

    With `keep`, nothing is overwritten: what would be, and what matches these patterns, first
    moves to the first free `earlier-N`. Two runs that publish at once never interleave.
    """
    names = [path.relative_to(stage) for path in stage.rglob("*") if path.is_file()]
    with FileLock(Path(gettempdir(), f"stratlib-{content_key(str(out.resolve()))}.lock")):
        out = results_folder(out, quick)
        if keep:
            matches = [path.relative_to(out) for pattern in keep for path in out.glob(pattern)]
            _set_aside({name for name in names + matches if (out / name).is_file()}, out)
        # The record goes first: from then on, a quick run knows to keep away from a full one.
        for name in sorted(names, key=lambda name: not name.name.endswith(".run.json")):
            with atomic(out / name) as draft:
                shutil.copyfile(stage / name, draft)
    return out


def _set_aside(names: set[Path], folder: Path) -> None:
    earlier = next(path for n in count(1) if not (path := folder / f"earlier-{n}").exists())
    for name in names:
        (earlier / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).replace(earlier / name)
