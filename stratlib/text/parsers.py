"""Parses from spaCy and from stanza, by their published models or a user's own."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, ClassVar

from stratlib._support.files import fingerprint
from stratlib._support.parallel import single_threaded_blas
from stratlib.text.dependency import Parse, Text, parse_from_spacy, parse_from_stanza
from stratlib.text.tokens import tokenize
from stratlib.tree import Tree

if TYPE_CHECKING:
    import stanza
    from spacy.language import Language

# How stanza's training scripts end the name of each processor's file.
_ENDINGS = {
    "tokenize": "*tokenizer.pt",
    "mwt": "*mwt_expander.pt",
    "pos": "*tagger.pt",
    "lemma": "*lemmatizer.pt",
    "depparse": "*parser.pt",
    "constituency": "*constituency.pt",
}
_OPTIONAL = ("tokenize", "mwt")
_installed_version = cache(metadata.version)


@dataclass(frozen=True)
class SpacyParser:
    """`model` is an installed package or a folder; by default, the language's small model."""

    language: str
    model: str | None
    job: ClassVar[str] = "spacy"
    most_workers: ClassVar[int] = 15  # each takes about 400 MB

    def parse(self, texts: Sequence[Text]) -> list[Parse]:
        from spacy.tokens import Doc

        pipeline = _load_spacy(self._name(), self.version())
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


@cache
def _load_spacy(name: str, version: str) -> "Language":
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


@dataclass(frozen=True)
class StanzaParser:
    """`model` is a package of stanza's, downloaded on first use, or a folder, used as it is."""

    language: str
    model: str | None
    job: ClassVar[str] = "stanza"
    most_workers: ClassVar[int] = 0  # it has threads of its own, and large models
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
        if folder and (folder / self.language).is_dir():  # stanza's own, with many languages
            folder /= self.language
        return _load_stanza(self, fingerprint(folder.rglob("*.pt") if folder else []))


@dataclass(frozen=True)
class StanzaConstituencyParser(StanzaParser):
    """Its parse of a text is each sentence's tree, in brackets."""

    job: ClassVar[str] = "stanza's constituents"
    processors: ClassVar[tuple[str, ...]] = ("pos", "constituency")

    @staticmethod
    def read(sentences: list) -> list[str]:
        return [str(Tree.convert(sentence.constituency)) for sentence in sentences]


@cache
def _load_stanza(parser: StanzaParser, files: str) -> "stanza.Pipeline":
    """The models. Their files' fingerprint is part of the key, so new ones are loaded anew."""
    try:
        import stanza
    except ImportError as error:
        raise ImportError("stanza is not installed: pip install '.[stanza]'") from error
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
    own = _own_model_options(folder, parser.language, parser.processors)
    return {"dir": str(scratch), "download_method": None, **own}


def _own_model_options(folder: Path, language: str, processors: Sequence[str]) -> dict[str, Any]:
    """The options of `stanza.Pipeline` that load the models in a folder."""
    options: dict[str, Any] = {"processors": ["tokenize"], "allow_unknown_language": True}
    for processor in (*_OPTIONAL, *processors):
        if model := _find_model(folder, language, processor):
            options["processors"] += [processor] if processor != "tokenize" else []
            options[f"{processor}_model_path"] = str(model)
            for option, recorded in _recorded_needs(model).items():
                options[f"{processor}_{option}"] = str(_find_needed(folder, Path(recorded), model))
        elif processor not in _OPTIONAL:
            raise FileNotFoundError(
                f"{folder} holds no {_ENDINGS[processor]}, "
                f"and no resources.json that lists {language!r}"
            )
    return options | {"tokenize_pretokenized": "tokenize_model_path" not in options}


def _find_model(folder: Path, language: str, processor: str) -> Path | None:
    for place in (folder, folder / processor, folder / "saved_models" / processor):
        models = sorted(place.glob(_ENDINGS[processor]))
        models = [model for model in models if model.name.startswith(f"{language}_")] or models
        if len(models) > 1:
            names = " and ".join(model.name for model in models)
            raise ValueError(f"{place} holds {names}: keep there only the one to use")
        if models:
            return models[0]
    return None


def _recorded_needs(model: Path) -> dict[str, str]:
    """The word vectors and character models that a model was trained with, and does not hold."""
    import torch
    from stanza.models.common.pretrain import find_pretrain_file

    checkpoint = torch.load(model, map_location="cpu", weights_only=True)
    config = checkpoint.get("params", checkpoint)["config"]
    needs = {"pretrain_path": config.get("wordvec_pretrain_file")}
    if config.get("pretrain"):
        settings = ("wordvec_pretrain_file", "save_dir", "shorthand", "lang")
        needs["pretrain_path"] = find_pretrain_file(*map(config.get, settings))
    elif "pretrain" in config:
        del needs["pretrain_path"]
    if config.get("charlm", True):  # a constituency model has no such switch
        needs["forward_charlm_path"] = config.get("charlm_forward_file")
        needs["backward_charlm_path"] = config.get("charlm_backward_file")
    return {option: path for option, path in needs.items() if path}


def _find_needed(folder: Path, recorded: Path, model: Path) -> Path:
    """The file where training found it, or else its copy in the folder."""
    # The two character models often share a name, and differ only in their folders'.
    copies = list(folder.rglob(f"{recorded.parent.name or '.'}/{recorded.name}"))
    if not copies and len(namesakes := list(folder.rglob(recorded.name))) == 1:
        copies = [] if "charlm" in namesakes[0].parent.name else namesakes
    for path in (folder / recorded, folder.parent / recorded, *copies):
        if path.is_file():
            return path
    raise FileNotFoundError(
        f"{model.name} was trained with {recorded}, which is missing: "
        f"copy it into {folder / recorded.parent.name}"
    )
