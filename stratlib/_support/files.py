"""Where cached files live, and how any file is written without a half-finished state."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import platformdirs


def cache_folder() -> Path:
    """`STRATLIB_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("STRATLIB_CACHE") or platformdirs.user_cache_dir("stratlib"))


def content_key(*parts: Any) -> str:
    """A short name for JSON-like values, equal only when they are."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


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
