"""Raw texts to dependency trees, parsing each at most once."""

from pathlib import Path
from typing import Any

import numpy as np

from stratlib.costs import memo, spend
from stratlib.inputs import as_texts, check_choice
from stratlib.text.dependency import LAYOUTS, Parse, build_tree
from stratlib.text.parse_batches import parse_in_batches
from stratlib.text.parse_cache import read_parses, write_parses
from stratlib.text.parsers import Text
from stratlib.text.spacy_parser import SpacyParser
from stratlib.text.stanza_parser import StanzaParser
from stratlib.text.tokens import TextTransformer

MAX_CHARACTERS = 100_000
PARSERS = {"spacy": SpacyParser, "stanza": StanzaParser}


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

    def _parses(self, parser: Any, texts: list[Any]) -> dict[Text, Parse]:
        parses = read_parses(parser.version(), texts) if self.cache else {}
        for fresh in parse_in_batches(parser, [text for text in texts if text not in parses]):
            parses.update(fresh)
            if self.cache:
                write_parses(parser.version(), fresh)
        return parses
