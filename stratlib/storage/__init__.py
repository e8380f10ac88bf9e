"""A model in one file: a zip of `model.json` and raw arrays, which holds no code."""

import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from stratlib import __version__
from stratlib._support.files import atomic
from stratlib._support.types import Classifier
from stratlib.storage.reading import Reader
from stratlib.storage.writing import Writer

FORMAT = 2
# What a file may lack, and the parameter of `load` that supplies it.
_LEFT_OUT = {
    "left_out": ("the models of the Pretrained levels", "pretrained"),
    "gate": ("the gate functions", "gate"),
}

type Model = Callable | Classifier


def save(model: object, path: str | Path) -> None:
    """Write all that prediction, `move_to` and `partial_fit` need, word vectors included.

    Parameters
    ----------
    model : estimator
        Made of stratlib's estimators and the commoner ones of scikit-learn. Any other part is
        refused by name, except a cascade's `gate` function and the model inside `Pretrained`:
        those are left out, and given again to `load`.
    path : str or Path
        If saving fails, an earlier file stays as it was.
    """
    writer = Writer()
    description = writer.write(model, type(model).__name__)
    content: dict[str, Any] = {"format": FORMAT, "stratlib": __version__}
    content |= {kind: writer.names_left_out(kind) for kind in _LEFT_OUT}
    content |= {"spaces": writer.spaces, "model": description}
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A bare ZipInfo has a fixed date, so that the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(content))
        for number, array in enumerate(writer.arrays):
            archive.writestr(zipfile.ZipInfo(f"arrays/{number}"), array.tobytes())


def load(
    path: str | Path,
    pretrained: Model | Mapping[str, Model] | None = None,
    gate: Callable | Mapping[str, Callable] | None = None,
) -> Any:
    """Read a saved model. It warns if a parser or an encoder is not the version that it knew.

    Parameters
    ----------
    path : str or Path
        A file that any release of `save` wrote.
    pretrained : callable or classifier, or a dict of them by level's name, optional
        What `save` left out of a `Pretrained` level.
    gate : callable, or a dict of them by function's name, optional
        The function that the cascade had as its `gate`.
    """
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            _check_entries(archive, Path(path).stat().st_size)
            content = json.loads(archive.read("model.json"))
            supplied = {"left_out": pretrained, "gate": gate}
            given = {kind: _by_name(supplied[kind], content.get(kind, [])) for kind in supplied}
            if not (problem := _obstacle(content, given)):
                return Reader(archive, content, given).read(content["model"])
        except ImportError, Warning:
            raise
        except Exception as error:  # damage can surface in zipfile, json, numpy or a constructor
            raise ValueError(
                f"{path} is damaged, or is not a stratlib model: {str(error)[:200]}"
            ) from error
    raise ValueError(f"{path} {problem}")


def _obstacle(content: dict, given: Mapping[str, Mapping]) -> str | None:
    """Why a sound file cannot be read."""
    if content["format"] not in range(1, FORMAT + 1):
        return (
            f"has format {content['format']:d}, from stratlib {content['stratlib']:.20}; "
            f"this version reads up to format {FORMAT}: upgrade stratlib"
        )
    for kind, (what, parameter) in _LEFT_OUT.items():
        needed = content.get(kind, [])
        if given[kind] and not needed:
            return f"lacks none of {what}: load it without {parameter}="
        if set(given[kind]) != set(needed):
            form = "function" if len(needed) == 1 else "{name: function}"
            return (
                f"was saved without {what} {needed}, and was given {list(given[kind])}: "
                f"use load(path, {parameter}={form})"
            )
    return None


def _check_entries(archive: zipfile.ZipFile, size: int) -> None:
    """Nothing is compressed and nothing is read twice, so memory follows the file's size."""
    entries = archive.infolist()
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
        raise ValueError("it has compressed entries")
    if sum(max(entry.file_size, entry.compress_size) for entry in entries) > size:
        raise ValueError("its entries are larger than the file")


def _by_name(code: object, needed: list[str]) -> Mapping[str, object]:
    if code is None or isinstance(code, Mapping):
        return code or {}
    return {needed[0] if needed else "": code}
