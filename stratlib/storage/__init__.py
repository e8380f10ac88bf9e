"""A model in one file: a zip of `model.json` and raw arrays, which holds no code."""

import json
import zipfile
from pathlib import Path
from typing import Any

from stratlib import __version__
from stratlib.files import atomic
from stratlib.storage.reading import Reader
from stratlib.storage.writing import Writer

FORMAT = 1


def save(model: Any, path: str | Path) -> None:
    """Write all that prediction and `partial_fit` need, word vectors included.

    It takes stratlib's estimators, pipelines, and scikit-learn's linear classifiers and
    vectorisers. Any other part is refused by name, and an earlier file stays as it was.
    """
    writer = Writer()
    description = writer.write(model, type(model).__name__)
    header = {"format": FORMAT, "stratlib": __version__, "spaces": writer.spaces}
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A bare ZipInfo has a fixed date, so that the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header | {"model": description}))
        for number, array in enumerate(writer.arrays):
            archive.writestr(zipfile.ZipInfo(f"arrays/{number}"), array.tobytes())


def load(path: str | Path) -> Any:
    """Read a saved model. It warns if a parser or an encoder is not the version that it knew."""
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            entries = archive.infolist()
            # Nothing is compressed and nothing is read twice, so memory follows the file's size.
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
                raise ValueError("it has compressed entries")
            if sum(max(e.file_size, e.compress_size) for e in entries) > Path(path).stat().st_size:
                raise ValueError("its entries are larger than the file")
            content = json.loads(archive.read("model.json"))
            if content["format"] == FORMAT:
                return Reader(archive, content["spaces"]).read(content["model"])
            newer = f"format {content['format']:d}, from stratlib {content['stratlib']:.20}"
        except (ImportError, Warning):
            raise
        except Exception as error:  # damage can surface in zipfile, json, numpy or a constructor
            raise ValueError(
                f"{path} is damaged, or is not a stratlib model: {str(error)[:200]}"
            ) from error
    raise ValueError(f"{path} has {newer}; this version reads format {FORMAT}: upgrade stratlib")
