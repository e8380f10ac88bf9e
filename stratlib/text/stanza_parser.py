"""Parses from stanza."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from stratlib.text.dependency import Parse, parse_from_stanza
from stratlib.text.parsers import fingerprint
from stratlib.text.tokens import tokenize

# stanza's processors, and how its training scripts end the names of their files.
_STANZA_FILES = {
    "tokenize": "*tokenizer.pt",
    "mwt": "*mwt_expander.pt",
    "pos": "*tagger.pt",
    "lemma": "*lemmatizer.pt",
    "depparse": "*parser.pt",
}


@dataclass(frozen=True)
class StanzaParser:
    """`model` is a package of stanza's, downloaded on first use, or a folder, used as it is."""

    language: str
    model: str | None
    work_per_character: ClassVar[float] = 300

    def parse(self, texts: Sequence[Any]) -> list[Parse]:
        pipeline = self._pipeline()
        if pipeline.config.get("tokenize_pretokenized"):
            texts = [" ".join(tokenize(text, lowercase=False)) for text in texts]
        return [parse_from_stanza(document.sentences) for document in pipeline.bulk_process(texts)]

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
