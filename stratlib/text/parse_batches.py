"""Many texts through one parser, a batch at a time."""

from collections.abc import Iterable, Sequence
from threading import Lock

from stratlib._support.parallel import on_processes
from stratlib.text.dependency import Parse
from stratlib.text.parsers import Parser, Text, characters
from stratlib.text.spacy_parser import SpacyParser

_BATCH_CHARACTERS = 12_500
# A worker's threads share one model, which stanza does not allow for.
_ONE_AT_A_TIME = Lock()


def parse_in_batches(parser: Parser, texts: Sequence[Text]) -> Iterable[dict[Text, Parse]]:
    """The parses of each batch as it is finished, so that a killed run keeps what it has done."""
    if isinstance(parser, SpacyParser):  # stanza has threads of its own, and far larger models
        return on_processes(_parse_batch, parser, _batches(texts), "parsing")
    return on_processes(_parse_batch, parser, _batches(texts), "parsing", most_workers=0)


def _batches(texts: Sequence[Text]) -> list[list[Text]]:
    """Runs of texts of about the same total length, which is what a parser's memory follows."""
    batches: list[list[Text]] = []
    room = 0
    for text in texts:
        if room <= 0:
            batches.append([])
            room = _BATCH_CHARACTERS
        batches[-1].append(text)
        room -= characters(text)
    return batches


def _parse_batch(parser: Parser, texts: Sequence[Text]) -> dict[Text, Parse]:
    with _ONE_AT_A_TIME:
        return dict(zip(texts, parser.parse(texts), strict=True))
