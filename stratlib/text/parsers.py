"""spaCy and stanza behind one interface. A model loads on first use, once per process."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar

from stratlib.text.dependency import Parse, parse_from_spacy


def fingerprint(files: Iterable[Path]) -> str:
    """A short name for the contents of a model's files."""
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, files)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]


@dataclass(frozen=True)
class SpacyParser:
    """`model` is an installed package or a folder; by default, the language's small model."""

    language: str
    model: str | None
    work_per_character: ClassVar[float] = 15

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        return [parse_from_spacy(document) for document in self._pipeline().pipe(texts)]

    @cache  # noqa: B019
    def version(self) -> str:
        # Importing spaCy takes seconds, which a run that finds all its parses cached can save.
        name = self._name()
        if Path(name, "config.cfg").is_file():
            model = fingerprint(Path(name).rglob("*"))
        else:
            try:
                model = f"{name} {metadata.version(name)}"
            except metadata.PackageNotFoundError:
                raise FileNotFoundError(
                    f"{name!r} is neither a folder with a spaCy model nor an installed one: "
                    f"run `python -m spacy download {name}`, or use parser='stanza'"
                ) from None
        return f"spacy {metadata.version('spacy')}, {model}"

    def _name(self) -> str:
        genre = "web" if self.language in ("en", "zh") else "news"
        return self.model or f"{self.language}_core_{genre}_sm"

    @cache  # noqa: B019
    def _pipeline(self) -> Any:
        self.version()
        import spacy

        pipeline = spacy.load(self._name(), exclude=["ner", "senter"])
        if not any("token.dep" in pipeline.get_pipe_meta(n).assigns for n in pipeline.pipe_names):
            raise ValueError(f"the spaCy model {self._name()!r} has no dependency parser")
        return pipeline


PARSERS = {"spacy": SpacyParser}
