"""Corpora that come with `nltk_data`, read as plain files, and KeLP's parsed questions."""

import gzip
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from filelock import FileLock

from stratlib.files import atomic, cache_folder, content_key
from stratlib.tree import Tree


def _nltk_roots() -> list[Path]:
    named = [Path(root).expanduser() for root in os.environ.get("NLTK_DATA", "").split(os.pathsep)]
    prefixes = [sys.prefix, "/usr/local", "/usr"]
    usual = [
        Path(prefix, part, "nltk_data") for prefix in prefixes for part in ("lib", "share", "")
    ]
    named = [root for root in named if root != Path()]
    return [*named, *usual, Path.home() / "nltk_data", cache_folder() / "nltk_data"]


def corpus_folder(name: str) -> Path:
    """The folder of an `nltk_data` corpus, such as "brown". A zipped one is unpacked in the cache.

    It is sought in `NLTK_DATA`, in the environment, in NLTK's usual places, and among the
    downloads of `stratlib fetch corpora`.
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


def _lines(path: Path, encoding: str = "utf-8") -> list[str]:
    with path.open(encoding=encoding) as file:
        return [line.strip() for line in file if line.strip()]


def _tweets(pattern: str) -> Iterator[str]:
    for path in sorted(corpus_folder("twitter_samples").glob(pattern)):
        with path.open(encoding="utf-8") as file:
            yield from (json.loads(line)["text"] for line in file)


def twitter_sample_texts(files: str = "*.json") -> list[str]:
    """The 30,000 tweets of `twitter_samples` as posted, or those of the files that match."""
    return list(_tweets(files))


def load_questions(fine: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The 5,452 training and 500 test questions of Li and Roth, in 6 classes, or 50 if `fine`."""
    frames = []
    for name in ("train.txt", "test.txt"):
        rows = [line.split(" ", 1) for line in _lines(corpus_folder("qc") / name, "iso-8859-1")]
        records = [(text, label if fine else label.split(":")[0]) for label, text in rows]
        frames.append(pd.DataFrame(records, columns=["text", "label"]))
    return frames[0], frames[1]


def load_kelp_questions(folder: str | Path | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The same questions with the paper's own trees, in the columns `grct`, `lct` and `loct`."""
    folder = Path(folder or Path(os.environ.get("STRATLIB_DATA", "data")) / "kelp")
    frames = []
    for name in ("train_5500.coarse.klp.gz", "TREC_10.coarse.klp.gz"):
        if not (folder / name).is_file():
            raise FileNotFoundError(f"{folder / name} is missing: set STRATLIB_DATA")
        rows = []
        with gzip.open(folder / name, "rt", encoding="utf-8") as file:
            for line in file:
                parts = dict(re.findall(r"\|B[ST]:(\w+)\| (.*?) \|E[ST]\|", line))
                trees = {key: Tree.parse(parts[key]) for key in ("grct", "lct", "loct")}
                rows.append({"text": parts["quest"], "label": line.split()[0], **trees})
        frames.append(pd.DataFrame(rows))
    return frames[0], frames[1]
