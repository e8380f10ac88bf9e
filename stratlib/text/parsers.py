"""spaCy and stanza behind one interface. A model loads on first use, once per process."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from stratlib.text.dependency import Parse, parse_from_spacy, parse_from_stanza
from stratlib.text.tokens import tokenize

# stanza's processors, and how its training scripts end the names of their files.
_STANZA_FILES = {
    "tokenize": "*tokenizer.pt",
    "mwt": "*mwt_expander.pt",
    "pos": "*tagger.pt",
    "lemma": "*lemmatizer.pt",
    "depparse": "*parser.pt",
}


def fingerprint(files: Iterable[Path]) -> str:
    """A short name for the contents of some files."""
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


@dataclass(frozen=True)
class StanzaParser:
    """`model` is a package of stanza's, downloaded on first use, or a folder, used as it is."""

    language: str
    model: str | None
    work_per_character: ClassVar[float] = 300

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        pipeline = self._pipeline()
        if pipeline.config.get("tokenize_pretokenized"):
            texts = [" ".join(tokenize(text, lowercase=False)) for text in texts]
        return [parse_from_stanza(document) for document in pipeline.bulk_process(texts)]

    @cache  # noqa: B019
    def version(self) -> str:
        config = self._pipeline().config
        files = {Path(config[name]) for name in config if name.endswith("_path")}
        return f"stanza {metadata.version('stanza')}, {self.language} {fingerprint(files)}"

    @cache  # noqa: B019
    def _pipeline(self) -> Any:
        try:
            import stanza
        except ImportError as error:
            raise ImportError("parser='stanza' needs `pip install 'stratlib[stanza]'`") from error
        # Stanza adds `mwt` by itself for the languages that need it.
        options = {"processors": "tokenize,pos,lemma,depparse", "logging_level": "ERROR"}
        with TemporaryDirectory() as scratch:
            options |= self._source(Path(scratch))
            try:
                return stanza.Pipeline(self.language, **options)
            except Exception as error:  # its downloads fail with the errors of three libraries
                cause = " ".join(str(error).split())[:200]
                raise FileNotFoundError(
                    f"stanza's model {self.model or 'default'!r} for {self.language!r} could not "
                    f"be loaded ({cause}): connect to download it once, or give a folder as `model`"
                ) from error

    def _source(self, scratch: Path) -> dict[str, Any]:
        """The options that tell stanza where the models are."""
        if self.model is None or self.model.replace("-", "_").isidentifier():
            # By default stanza fetches its index anew every time, and so fails offline.
            return {"package": self.model or "default", "download_method": "reuse_resources"}
        folder = Path(self.model)
        index = folder / "resources.json"
        if index.is_file() and self.language in json.loads(index.read_bytes()):
            return {"dir": self.model, "download_method": None}
        files = {name: min(folder.glob(end), default=None) for name, end in _STANZA_FILES.items()}
        for name in ("pos", "lemma", "depparse"):
            if not files[name]:
                raise FileNotFoundError(
                    f"{folder} holds no {_STANZA_FILES[name]}, "
                    f"and no resources.json that lists {self.language!r}"
                )
        (scratch / "resources.json").write_text("{}")
        return {
            "dir": str(scratch),
            "download_method": None,
            "allow_unknown_language": True,
            "processors": [name for name in files if files[name] or name == "tokenize"],
            "tokenize_pretokenized": not files["tokenize"],
            **{f"{name}_model_path": str(path) for name, path in files.items() if path},
        }


PARSERS = {"spacy": SpacyParser, "stanza": StanzaParser}
