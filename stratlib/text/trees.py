"""Raw texts to dependency or constituency trees, parsing each at most once."""

import json
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from stratlib._support.costs import price, spend
from stratlib._support.inputs import (
    as_objects,
    check_choice,
    check_plain_columns,
    check_plain_texts,
)
from stratlib._support.memory import DiskCache, memo
from stratlib._support.parallel import on_processes
from stratlib._support.types import Examples
from stratlib.text.dependency import (
    LAYOUTS,
    Parse,
    Text,
    build_tree,
    parse_from_spacy,
    parse_from_stanza,
)
from stratlib.text.parsers import SpacyParser, StanzaConstituencyParser, StanzaParser
from stratlib.text.tokens import TextTransformer
from stratlib.tree import Tree

# A hashable description of a model, which loads on first use, once per process.
type Parser = SpacyParser | StanzaParser

MAX_CHARACTERS = 100_000
_BATCH_CHARACTERS = 12_500
_STORED = DiskCache("parses", lambda parse: json.dumps(parse).encode(), json.loads)
_ONE_AT_A_TIME = Lock()  # a worker's threads share one model, which stanza does not allow for
PARSERS: dict[str, type[Parser]] = {"spacy": SpacyParser, "stanza": StanzaParser}


class DependencyTrees(TextTransformer):
    """Texts to dependency trees.

    An example is a string, a list of tokens, a spaCy `Doc` or a stanza `Document`. Tokens are
    kept as they are, and so is the parse of a document that has one.

    Parameters
    ----------
    layout : {"grct", "lct", "loct"}, default="grct"
        What the inner nodes are: grammatical relations, or words, or words with nothing else.
    parser : {"spacy", "stanza"}, default="spacy"
        The library that parses.
    language : str, default="en"
        The code of the texts' language, which chooses the default model.
    model : str or Path, optional
        One of the parser's models by name, or a folder with your own.
    cache : bool, default=True
        Whether parses are also kept on disk.

    Examples
    --------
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

    def transform(self, X: Examples) -> np.ndarray:
        """An array with a `Tree` for each example."""
        check_choice("layout", self.layout, LAYOUTS)
        # A search asks for the same trees in every fold. Keeping a parse keeps its id its own.
        parses, built = self.parses(X), memo(("trees", self.layout))
        for parse in parses:
            if id(parse) not in built:
                built[id(parse)] = parse, build_tree(parse, self.layout)
        return np.fromiter((built[id(parse)][1] for parse in parses), object)

    def parses(self, X: Examples) -> list[Parse]:
        """Each example as sentences of words: a lexeme, a tag, a head and a relation."""
        return _parses(X, _own_dependencies, self._parser(), self.cache)

    def _parser(self) -> Parser:
        check_choice("parser", self.parser, tuple(PARSERS))
        return PARSERS[self.parser](self.language, _model_name(self.model))


class ConstituencyTrees(TextTransformer):
    """Texts to phrase-structure trees, by stanza. The leaves are the words as written.

    It takes the examples of `DependencyTrees`, and keeps the trees of a `Document` that has them.

    Parameters
    ----------
    language, model, cache
        As in `DependencyTrees`, with `parser="stanza"`.
    """

    def __init__(
        self, language: str = "en", model: str | Path | None = None, cache: bool = True
    ) -> None:
        self.language = language
        self.model = model
        self.cache = cache

    def version(self) -> str:
        """The parser and model in use, with their versions."""
        return self._parser().version()

    def transform(self, X: Examples) -> np.ndarray:
        """An array with a `Tree` for each example. Several sentences hang under a node `TEXT`."""
        parses = _parses(X, _own_constituents, self._parser(), self.cache)
        forests = ([Tree.parse(brackets) for brackets in parse] for parse in parses)
        return np.fromiter((f[0] if len(f) == 1 else Tree("TEXT", f) for f in forests), object)

    def _parser(self) -> Parser:
        return StanzaConstituencyParser(self.language, _model_name(self.model))


def _parses[P](
    X: Examples, own_parse: Callable[[object], P | None], parser: Parser, cache: bool
) -> list[P]:
    """The parse that each example brings with it, or else the parser's."""
    check_plain_columns(X)
    examples = as_objects(X).tolist()
    check_plain_texts(examples)
    own = [own_parse(example) for example in examples]
    texts = [_text(example) for example, parse in zip(examples, own, strict=True) if parse is None]
    made = iter(_parse_once(parser, texts, cache))
    return [next(made) if parse is None else parse for parse in own]


def _model_name(model: str | Path | None) -> str | None:
    if model and (isinstance(model, Path) or Path(model).expanduser().is_dir()):
        return str(Path(model).expanduser().absolute())  # workers start in other folders
    return str(model) if model else None


def _is_spacy(example: object) -> bool:
    return type(example).__module__.startswith("spacy.tokens.") and hasattr(example, "sents")


def _stanza_sentences(example: object) -> list | None:
    """The sentences of a stanza `Document`, or a `Sentence` alone; None for anything else."""
    if not type(example).__module__.startswith("stanza."):
        return None
    return [example] if hasattr(example, "words") else getattr(example, "sentences", None)


def _own_dependencies(example: Any) -> Parse | None:
    if _is_spacy(example):
        document = example.as_doc() if hasattr(example, "as_doc") else example
        return parse_from_spacy(document) if document.has_annotation("DEP") else None
    sentences = _stanza_sentences(example)
    if sentences and all(word.head is not None for s in sentences for word in s.words):
        return parse_from_stanza(sentences)
    return None


def _own_constituents(example: object) -> list[str] | None:
    sentences = _stanza_sentences(example)
    if sentences and all(sentence.constituency is not None for sentence in sentences):
        return StanzaConstituencyParser.read(sentences)
    return None


def _text(example: Any) -> Text:
    """What the parser is given: a text with plain spaces, or tokens."""
    if _is_spacy(example):
        example = [token.text for token in example if not token.is_space]
    elif (sentences := _stanza_sentences(example)) is not None:
        words = [word.text for sentence in sentences for word in sentence.words]
        example = words or example.text or ""
    text: Text
    if isinstance(example, str):
        text = " ".join(example.split())  # spaCy would make a word of each line break
        text = text.encode(errors="replace").decode()  # and refuse half an emoji
    elif type(example) in (list, tuple, np.ndarray) and all(map(_is_token, example)):
        text = tuple(map(str, example))
    else:
        raise TypeError(
            "a text to parse is a string, a list of tokens that are not blank, a spaCy Doc or a "
            f"stanza Document; got the {type(example).__name__} {str(example)[:60]}"
        )
    if len(whole := _joined(text)) > MAX_CHARACTERS:
        # A row number would mislead: a cascade passes on only some of the user's rows.
        raise ValueError(
            f"the text that begins {whole[:40]!r} has {len(whole):,} characters, "
            f"and the parser takes {MAX_CHARACTERS:,}: split or shorten it"
        )
    return text


def _is_token(token: object) -> bool:
    return isinstance(token, str) and bool(token.strip())


def _parse_once(parser: Parser, texts: list[Text], cache: bool) -> list:
    """Each text's parse: from this call's memory, from the disk, or from the parser."""
    parses = memo(parser)
    needed = [text for text in dict.fromkeys(texts) if text not in parses]
    spend(texts_parsed=len(needed), work=price(parser.job, size=sum(map(len, map(_joined, texts)))))

    def parse(new: list[Text]) -> Iterable[dict]:
        return on_processes(_parse_batch, parser, _batches(new), "parsing", parser.most_workers)

    if needed:  # each batch is stored as it is finished, so a killed run keeps what it has done
        for batch in _STORED.fetch(parser.version(), needed, parse) if cache else parse(needed):
            parses.update(batch)
    return [parses[text] for text in texts]


def _joined(text: Text) -> str:
    return text if isinstance(text, str) else " ".join(text)


def _batches(texts: Sequence[Text]) -> list[list[Text]]:
    """Runs of texts of about the same total length, which is what a parser's memory follows."""
    batch_of = np.cumsum([0, *map(len, map(_joined, texts))]) // _BATCH_CHARACTERS
    runs = groupby(range(len(texts)), batch_of.__getitem__)
    return [[texts[row] for row in rows] for _, rows in runs]


def _parse_batch(parser: Parser, texts: Sequence[Text]) -> dict[Text, Parse]:
    with _ONE_AT_A_TIME:
        return dict(zip(texts, parser.parse(texts), strict=True))
