"""Dependency parses from spaCy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from stratlib._support.files import fingerprint
from stratlib._support.parallel import single_threaded_blas
from stratlib.text.dependency import Parse, Text, parse_from_spacy

if TYPE_CHECKING:
    from spacy.language import Language


@dataclass(frozen=True)
class SpacyParser:
    """`model` is an installed package or a folder; by default, the language's small model."""

    language: str
    model: str | None
    job: ClassVar[str] = "spacy"
    most_workers: ClassVar[int] = 15  # each takes about 400 MB

    def parse(self, texts: Sequence[Text]) -> list[Parse]:
        from spacy.tokens import Doc

        pipeline = self._pipeline()
        inputs = [
            text if isinstance(text, str) else Doc(pipeline.vocab, words=list(text))
            for text in texts
        ]
        with single_threaded_blas():
            return [parse_from_spacy(document) for document in pipeline.pipe(inputs)]

    def version(self) -> str:
        # Importing spaCy takes seconds, which a run that finds all its parses cached can save.
        name = self._name()
        if Path(name, "config.cfg").is_file():
            model = fingerprint(Path(name).rglob("*"))
        else:
            try:
                model = f"{name} {_installed_version(name)}"
            except metadata.PackageNotFoundError:
                raise FileNotFoundError(
                    f"{name!r} is neither a folder with a spaCy model nor an installed one: "
                    f"run `python -m spacy download {name}`, or use parser='stanza'"
                ) from None
        return f"spacy {_installed_version('spacy')}, {model}"

    def _name(self) -> str:
        genre = "web" if self.language in ("en", "zh") else "news"
        return self.model or f"{self.language}_core_{genre}_sm"

    def _pipeline(self) -> "Language":
        return _load(self._name(), self.version())


_installed_version = cache(metadata.version)


@cache
def _load(name: str, version: str) -> "Language":
    """The model. `version` is part of the key, so that a rewritten folder is loaded anew."""
    import spacy

    pipeline = spacy.load(name, exclude=["ner", "senter"])
    if not any("token.dep" in pipeline.get_pipe_meta(n).assigns for n in pipeline.pipe_names):
        raise ValueError(f"the spaCy model {name!r} has no dependency parser")
    _multiply_with_numpy(pipeline)
    return pipeline


def _multiply_with_numpy(pipeline: "Language") -> None:
    """Most of a parse is matrix products, and NumPy's BLAS can be twice as fast as spaCy's BLIS."""
    from thinc.api import Model, NumpyOps

    operations = NumpyOps(use_blis=False)
    for _, component in pipeline.pipeline:
        model = getattr(component, "model", None)
        for layer in model.walk() if isinstance(model, Model) else []:
            if type(layer.ops) is NumpyOps:  # not a GPU's, or Apple's
                layer.ops = operations
