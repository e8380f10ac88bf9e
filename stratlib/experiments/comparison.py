"""Does a run give the committed Tables 1 to 3? `python -m stratlib.experiments.comparison DIR`."""

from pathlib import Path

import click
import pandas as pd

from stratlib.report.run import HOME

_CELL = ["learner", "levels", "rule"]
_SAVING = 1.0  # per cent of the kernel evaluations


def moves(committed: Path, new: Path) -> pd.DataFrame:
    """How far each cell of a table moved: its `score`, in test examples, and its `saving`."""
    before, after = (
        pd.read_csv(path, converters={"rule": str}).set_index(_CELL) for path in (committed, new)
    )
    if not before.index.equals(after.index) or after.score.isna().any():
        raise ValueError(f"{new} does not have the cells of {committed}")
    score = (after.score - before.score).abs() / before.one_example
    saving = (after.saving.fillna(0) - before.saving.fillna(0)).abs()
    return pd.DataFrame({"score": score, "saving": saving}).round(2)


@click.command()
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tables", nargs=-1, type=click.IntRange(1, 3))
@click.option("--against", default=HOME, type=click.Path(path_type=Path), help="Another run.")
def main(out: Path, tables: tuple[int, ...], against: Path) -> None:
    """Fail if a score in OUT's TABLES, by default all three, moved by more than a test example."""
    failed = False
    for table in tables or (1, 2, 3):
        try:
            moved = moves(*(folder / "figures" / f"table{table}.csv" for folder in (against, out)))
        except (OSError, ValueError) as error:
            raise click.ClickException(str(error)) from error
        click.echo(
            f"Table {table}: scores moved by at most {moved.score.max():g} test examples, "
            f"and savings by {moved.saving.max():g} points."
        )
        too_far = moved[(moved.score > 1) | (moved.saving > _SAVING)]
        if len(too_far):
            click.echo(too_far.to_string())
            failed = True
    if failed:
        raise click.ClickException(f"the tables in {out} differ from those in {against}")


if __name__ == "__main__":
    main()
