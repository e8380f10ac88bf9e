"""Where caches and corpora live, what names a file's content, and how any file is written."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import platformdirs
from filelock import FileLock


def cache_folder() -> Path:
    """`STRATLIB_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("STRATLIB_CACHE") or platformdirs.user_cache_dir("stratlib"))


def content_key(*parts: Any) -> str:
    """A short name for JSON-like values, equal only when they are."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def fingerprint(files: Iterable[Path]) -> str:
    """A short name for the contents of some files: two models are the same if theirs are."""
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, files)):
        stat = path.stat()
        digest.update(_digest(path.absolute(), stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns))
    return digest.hexdigest()[:12]


@lru_cache(maxsize=4096)
def _digest(path: Path, *state: int) -> bytes:
    """A file is read again only when its `state` has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a draft path, which replaces `path` only if the block succeeds."""
    path = Path(path).resolve()  # a link keeps pointing at the file
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder) / path.name
        yield draft
        if path.is_file():  # a private file stays private
            shutil.copymode(path, draft)
        draft.replace(path)


def _nltk_roots() -> list[Path]:
    """Where NLTK itself looks, on any system, and then our own downloads."""
    named = filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep))
    prefixes = [sys.prefix] if sys.platform == "win32" else [sys.prefix, "/usr/local", "/usr"]
    parents = [Path(prefix, part) for prefix in prefixes for part in ("lib", "share", "")]
    parents.append(Path("~"))
    if sys.platform == "win32":
        parents += map(Path, [os.environ.get("APPDATA", "C:/"), "C:/", "D:/", "E:/"])
    roots = [*map(Path, named), *(parent / "nltk_data" for parent in [*parents, cache_folder()])]
    return [Path(os.path.expanduser(root)) for root in roots]  # which, unlike Path's, needs no home


def corpus_folder(name: str) -> Path:
    """The plain files of an `nltk_data` corpus, such as "brown". A zip is unpacked in the cache.

    It is sought in `NLTK_DATA`, in the environment, in NLTK's usual places, and among the
    downloads of `stratlib fetch corpora`.

    Examples
    --------
    >>> (corpus_folder("qc") / "test.txt").is_file()
    True
    """
    for root in _nltk_roots():
        for group in ("corpora", "sentiment"):
            if (root / group / name).is_dir():
                return root / group / name
            if (root / group / f"{name}.zip").is_file():
                return _unpacked(root / group / f"{name}.zip")
    raise FileNotFoundError(
        f"the corpus {name!r} is missing: run `stratlib fetch corpora`, "
        "or set NLTK_DATA to an nltk_data folder that holds it"
    )


def _unpacked(archive: Path) -> Path:
    key = content_key(str(archive), archive.stat().st_size, archive.stat().st_mtime_ns)
    folder = cache_folder() / "unpacked" / key / archive.stem
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / "lock"):
        if not folder.is_dir():
            with atomic(folder) as draft:
                shutil.unpack_archive(archive, draft.parent)
    return folder
