"""Raw texts to dependency trees, parsing each at most once."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from stratlib.costs import memo, spend
from stratlib.inputs import as_texts, check_choice
from stratlib.parallel import run_jobs
from stratlib.text.dependency import LAYOUTS, Parse, build_tree
from stratlib.text.parse_cache import read_parses, write_parses
from stratlib.text.parsers import PARSERS
from stratlib.text.tokens import TextTransformer

MAX_CHARACTERS = 100_000
_BATCH_CHARACTERS = 25_000
# A worker's threads share one model, which stanza does not allow for.
_ONE_AT_A_TIME = Lock()


class DependencyTrees(TextTransformer):
    """Texts to an array of `Tree`s, in the layout `"grct"`, `"lct"` or `"loct"`.

    `parser` is `"spacy"` or `"stanza"`. `model` names one of its models, or a folder of your
    own, in place of the default for `language`. With `cache`, parses are also kept on disk.

    >>> print(DependencyTrees("loct", cache=False).transform(["The cats sleep"])[0])
    (sleep::v (cat::n the::d))
    """

    def __init__(
        self,
        layout: str = "grct",
        parser: str = "spacy",
        language: str = "en",
        model: str | Path | None = None,
        cache: bool = True,
    ) -> None:
        self.layout = layout
        self.parser = parser
        self.language = language
        self.model = model
        self.cache = cache

    def version(self) -> str:
        """The parser and model in use, with their versions."""
        return self._parser().version()

    def transform(self, X: Any) -> np.ndarray:
        check_choice("layout", self.layout, LAYOUTS)
        parser = self._parser()
        # spaCy would make a word of every line break and double space.
        texts = [" ".join(text.split()) for text in as_texts(X)]
        for row, text in enumerate(texts):
            if len(text) > MAX_CHARACTERS:
                raise ValueError(
                    f"row {row} of the texts has {len(text):,} characters, "
                    f"and the parser takes {MAX_CHARACTERS:,}: split or shorten it"
                )
        parses = memo(parser)
        needed = [text for text in dict.fromkeys(texts) if text not in parses]
        work = parser.work_per_character * sum(map(len, texts))
        spend(texts_parsed=len(needed), work=work)
        if needed:
            parses.update(self._parses(parser, needed))
        return np.fromiter((build_tree(parses[text], self.layout) for text in texts), object)

    def _parser(self) -> Any:
        check_choice("parser", self.parser, tuple(PARSERS))
        model = self.model or None
        if model and (isinstance(model, Path) or Path(model).is_dir()):
            model = Path(model).absolute()  # a cluster's workers start in other folders
        return PARSERS[self.parser](self.language, model and str(model))

    def _parses(self, parser: Any, texts: list[str]) -> dict[str, Parse]:
        parses = read_parses(parser.version(), texts) if self.cache else {}
        batches = _batches([text for text in texts if text not in parses])
        for fresh in run_jobs(_parse_batch, parser, batches, "parsing", where="cluster"):
            parses.update(fresh)
            if self.cache:
                write_parses(parser.version(), fresh)
        return parses


def _batches(texts: list[str]) -> list[list[str]]:
    """Runs of texts of about the same total length, which is what a parser's memory follows."""
    batches: list[list[str]] = []
    room = 0
    for text in texts:
        if room <= 0:
            batches.append([])
            room = _BATCH_CHARACTERS
        batches[-1].append(text)
        room -= len(text)
    return batches


def _parse_batch(parser: Any, texts: Sequence[str]) -> dict[str, Parse]:
    with _ONE_AT_A_TIME:
        return dict(zip(texts, parser.parse(texts), strict=True))
