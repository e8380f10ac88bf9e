"""Dependency and constituency parses from stanza."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, ClassVar

from stratlib.text.dependency import parse_from_stanza
from stratlib.text.parsers import Text, fingerprint
from stratlib.text.stanza_models import own_model_options
from stratlib.text.tokens import tokenize
from stratlib.tree import Tree

if TYPE_CHECKING:
    import stanza


@dataclass(frozen=True)
class StanzaParser:
    """`model` is a package of stanza's, downloaded on first use, or a folder, used as it is."""

    language: str
    model: str | None
    work_per_character: ClassVar[float] = 300
    processors: ClassVar[tuple[str, ...]] = ("pos", "lemma", "depparse")

    @staticmethod
    def read(sentences: list) -> Any:
        """What is kept of a text's annotated sentences."""
        return parse_from_stanza(sentences)

    def parse(self, texts: Sequence[Text]) -> list:
        from stanza import Document

        pipeline = self._pipeline()
        if pipeline.config.get("tokenize_pretokenized"):
            texts = [
                tuple(tokenize(t, lowercase=False)) if isinstance(t, str) else t for t in texts
            ]
        raw = [text for text in texts if text and isinstance(text, str)]
        split = [text for text in texts if text and not isinstance(text, str)]
        ready = [
            Document([[{"id": number, "text": token} for number, token in enumerate(tokens, 1)]])
            for tokens in split
        ]
        documents = pipeline.bulk_process(raw) + pipeline.bulk_process(ready, self.processors)
        sentences = {text: d.sentences for text, d in zip([*raw, *split], documents, strict=True)}
        return [self.read(sentences.get(text, [])) for text in texts]

    def version(self) -> str:
        config = self._pipeline().config
        files = {Path(config[name]) for name in config if name.endswith("_path")}
        return f"stanza {metadata.version('stanza')}, {self.language} {fingerprint(files)}"

    def folder(self) -> Path | None:
        if self.model is None or self.model.replace("-", "_").isidentifier():
            return None
        return Path(self.model)

    def _pipeline(self) -> "stanza.Pipeline":
        folder = self.folder()
        models = sorted(folder.rglob("*.pt")) if folder else []
        return _load(self, tuple((path, path.stat().st_ctime_ns) for path in models))


@dataclass(frozen=True)
class StanzaConstituencyParser(StanzaParser):
    """Its parse of a text is each sentence's tree, in brackets."""

    work_per_character: ClassVar[float] = 600
    processors: ClassVar[tuple[str, ...]] = ("pos", "constituency")

    @staticmethod
    def read(sentences: list) -> list[str]:
        return [str(Tree.convert(sentence.constituency)) for sentence in sentences]


@cache
def _load(parser: StanzaParser, state_of_files: tuple) -> "stanza.Pipeline":
    """The models. The state of their files is part of the key, so new ones are loaded anew."""
    try:
        import stanza
    except ImportError as error:
        raise ImportError("this parser needs stanza: run `pip install stanza`") from error
    # Stanza adds `mwt` by itself for the languages that need it.
    options = {"processors": ",".join(["tokenize", *parser.processors]), "logging_level": "ERROR"}
    with TemporaryDirectory() as scratch:
        options |= _source(parser, Path(scratch))
        try:
            return stanza.Pipeline(parser.language, **options)
        except Exception as error:  # its downloads fail with the errors of three libraries
            cause = " ".join(str(error).split())[:200]
            advice = ": connect to download it once, or give a folder as `model`"
            raise FileNotFoundError(
                f"stanza's model {parser.model or 'default'!r} for {parser.language!r} could not "
                f"be loaded ({cause}){'' if parser.folder() else advice}"
            ) from error


def _source(parser: StanzaParser, scratch: Path) -> dict[str, Any]:
    """The options that tell stanza where the models are."""
    if not (folder := parser.folder()):
        # By default stanza fetches its index anew every time, and so fails offline.
        return {"package": parser.model or "default", "download_method": "reuse_resources"}
    index = folder / "resources.json"
    if index.is_file() and parser.language in json.loads(index.read_bytes()):
        return {"dir": str(folder), "download_method": None}
    (scratch / "resources.json").write_text("{}")
    own = own_model_options(folder, parser.language, parser.processors)
    return {"dir": str(scratch), "download_method": None, **own}
