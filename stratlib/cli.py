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
