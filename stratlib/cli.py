"""The `stratlib` command. Each subcommand imports what it needs, so that help is instant."""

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
_FOLDER = click.Path(file_okay=False, path_type=Path)
_PARSER = click.Choice(["spacy", "stanza"])
_quick = click.option("--quick", is_flag=True, help="Use a sample of the data.")
_parameters = click.option(
    "-p", "pairs", type=(str, str), multiple=True, metavar="NAME VALUE", help="Set a parameter."
)


@main.command()
@click.argument("names", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Run the further studies too.")
@_quick
@click.option("--parser", type=_PARSER, help="The dependency parser.  [default: spacy]")
@click.option("--out", type=_FOLDER, help="[default: the checkout, or else ./results]")
@click.option("--jobs", type=click.IntRange(1), help="Notebooks at a time.  [default: 2]")
@_parameters
def reproduce(
    names: tuple[str, ...],
    everything: bool,
    quick: bool,
    parser: str | None,
    out: Path | None,
    jobs: int | None,
    pairs: tuple[tuple[str, str], ...],
) -> None:
    """Run the paper's notebooks, or those NAMES, such as 05-questions."""
    from stratlib.runner import reproduce as runner

    parameters = dict(pairs) | ({"quick": "True"} if quick else {})
    parameters |= {"parser": parser} if parser else {}
    paths = runner.choose(runner.HOME / "notebooks", names, everything)
    runner.reproduce(paths, parameters, out, jobs or 2)


@main.command()
@click.argument("name")
def fetch(name: str) -> None:
    """Show the terms of NAME, corpora or semeval2013, and download it into the cache."""
    from stratlib import datasets
    from stratlib.inputs import check_choice

    check_choice("NAME", name, tuple(datasets.DOWNLOADS))
    click.echo(datasets.DOWNLOADS[name].terms)
    click.echo(f"Ready in {datasets.fetch(name)}")


def _file_options(command: Any) -> Any:
    for option in [
        click.option("--format", help="Such as csv, jsonl or conllu.  [default: by the file]"),
        click.option("--encoding", default="utf-8", show_default=True),
        click.option("--text", metavar="COLUMN", help="[default: text]"),
    ]:
        command = option(command)
    return command


@main.command()
@click.argument("file", type=_FILE)
@click.option("--out", type=_FOLDER, required=True, help="The folder for the results.")
@click.option("--test", "test_file", type=_FILE, help="[default: a fifth of FILE]")
@click.option("--label", metavar="COLUMN", help="[default: label]")
@_file_options
@click.option("--language", default="en", show_default=True)
@click.option("--parser", type=_PARSER, help="[default: spacy for English, else stanza]")
@click.option("--vectors", type=_FILE, help="Word vectors: word2vec, GloVe or KeLP.")
@click.option(
    "--tolerance", metavar="NUMBER", help="The score to trade for speed.  [default: 0.01]"
)
@_quick
@_parameters
def study(out: Path, pairs: tuple[tuple[str, str], ...], **options: Any) -> None:
    """Find out whether a cascade helps on a labelled FILE. Leaves a report and a model."""
    from stratlib.runner.study import run_study

    options["parser"] = options["parser"] or ("spacy" if options["language"] == "en" else "stanza")
    run_study({name: str(value) for name, value in options.items() if value} | dict(pairs), out)


@main.command()
@click.argument("model_file", metavar="MODEL", type=_FILE)
@click.argument("file", type=_FILE)
@_file_options
def predict(model_file: Path, file: Path, **options: Any) -> None:
    """Classify each example of FILE. Prints CSV: text, prediction and the level that answered."""
    from stratlib.runner.predict import predictions

    for piece in predictions(model_file, file, **options):
        click.echo(piece.encode(errors="replace"), nl=False)
