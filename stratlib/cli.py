"""The `stratlib` command. Each subcommand imports what it needs, so that help is instant."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from stratlib import __version__
from stratlib.runner import NotebookError


class _ShortErrors(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (ImportError, NotebookError, OSError, ValueError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_ShortErrors, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Stratified kernel learning: a cheap classifier first, costly kernels where it is unsure."""


_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_EXAMPLES = click.Path(exists=True, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_PARSER = click.Choice(["spacy", "stanza"])
_quick = click.option("--quick", is_flag=True, help="Use a sample of the data.")


@main.command()
@click.argument("names", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Run every notebook but tuning.")
@_quick
@click.option("--parser", type=_PARSER, help="The dependency parser.  [default: spacy]")
@click.option("--out", type=_FOLDER, help="[default: the checkout, or else ./results]")
@click.option("--jobs", type=click.IntRange(1), help="Notebooks at a time.  [default: 2]")
@click.option(
    "-p", "pairs", type=(str, str), multiple=True, metavar="NAME VALUE", help="Set a parameter."
)
def reproduce(
    names: tuple[str, ...],
    everything: bool,
    quick: bool,
    parser: str | None,
    out: Path | None,
    jobs: int | None,
    pairs: tuple[tuple[str, str], ...],
) -> None:
    """Run notebooks 01 to 07, or those NAMES, such as questions, 05 or relations."""
    from stratlib.runner import reproduce as runner

    parameters = dict(pairs) | ({"quick": "True"} if quick else {})
    parameters |= {"parser": parser} if parser else {}
    paths = runner.choose(runner.HOME / "notebooks", names, everything)
    runner.reproduce(paths, parameters, out, jobs or 2, skip_unfetched=everything)


@main.command()
@click.argument("name")
def fetch(name: str) -> None:
    """Show the terms of NAME, and download it into the cache.

    NAME is corpora, kelp, semeval2010, semeval2013 or trecqa.
    """
    from stratlib import datasets
    from stratlib._support.inputs import check_choice

    check_choice("NAME", name, tuple(datasets.DOWNLOADS))
    click.echo(datasets.DOWNLOADS[name].terms)
    click.echo(f"Ready in {datasets.fetch(name)}")


def _file_options[F: Callable](command: F) -> F:
    for option in [
        click.option("--sheet", help="The sheet of a workbook."),
        click.option("--format", help="Such as csv, jsonl or conllu.  [default: by the file]"),
        click.option("--encoding", default="utf-8", show_default=True),
        click.option(
            "--text",
            metavar="COLUMN",
            multiple=True,
            help="Give it twice for pairs of texts.  [default: text]",
        ),
    ]:
        command = option(command)
    return command


@main.command()
@click.argument("file", type=_EXAMPLES)
@click.option("--out", type=_FOLDER, required=True, help="The folder for the results.")
@click.option("--test", "test_file", type=_EXAMPLES, help="[default: a fifth of FILE]")
@click.option("--label", metavar="COLUMN", help="Or a file of labels.  [default: label]")
@click.option("--test-label", metavar="COLUMN", help="The test set's.  [default: as --label]")
@click.option("--group", metavar="COLUMN", help="Rows with one value stay on one side of a split.")
@_file_options
@click.option(
    "--encoder",
    metavar="NAME",
    multiple=True,
    help="A sentence encoder, or none. Repeat it for a level each.  [default: MiniLM]",
)
@click.option("--language", default="en", show_default=True)
@click.option("--vectors", type=_FILE, help="Word vectors: word2vec, GloVe or KeLP.")
@click.option("--trees", help="parse, none, or a column of trees.  [default: where they pay]")
@click.option("--parser", type=_PARSER, help="[default: spacy for English, else stanza]")
@click.option("--parser-model", metavar="NAME", help="The parser's model: a name or a folder.")
@click.option(
    "--scoring",
    type=click.Choice(["auto", "accuracy", "f1_macro"]),
    help="[default: accuracy, or f1_macro if one class dominates]",
)
@click.option(
    "--tolerance", type=float, help="The score to trade for speed.  [default: 0.01, one point]"
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="[default: 0]")
@_quick
def study(out: Path, **options: Any) -> None:
    """Choose, measure and save a model for a labelled FILE. Leaves a report too."""
    from stratlib.runner.study import study_command

    study_command({name: value for name, value in options.items() if value not in (None, ())}, out)


@main.command()
@click.argument("model_file", metavar="MODEL", type=_FILE)
@click.argument("file", type=_EXAMPLES)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv file, or a .jsonl file with exact values.  [default: print CSV]",
)
@click.option(
    "--pretrained",
    metavar="[LEVEL=]NAME",
    multiple=True,
    help="The Hugging Face text classifier of a Pretrained level: a name or a folder.",
)
@_file_options
def predict(model_file: Path, file: Path, out: Path | None, **options: Any) -> None:
    """Classify FILE. Each row keeps its columns, and gains prediction, level and confidence."""
    from stratlib._support.files import atomic
    from stratlib.runner.predict import predictions

    if out is None:
        for piece in predictions(model_file, file, **options):
            click.echo(piece.encode(), nl=False)
        return
    if out.suffix.lower() not in (".csv", ".jsonl"):
        raise click.BadParameter("it must end in .csv or .jsonl.", param_hint="--out")
    if out.exists() and (out.samefile(file) or out.samefile(model_file)):
        raise click.BadParameter("it would replace a file that is being read.", param_hint="--out")
    pieces = predictions(model_file, file, out.suffix.lower() == ".jsonl", **options)
    with atomic(out) as draft, draft.open("wb") as written:
        # Half an emoji is written as JSON's own escape.
        written.writelines(piece.encode(errors="backslashreplace") for piece in pieces)
