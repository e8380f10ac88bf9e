"""The user's rows: checked, and split into training and test sets."""

import numpy as np
import pandas as pd

from stratlib._support.related import Folds, deal_folds, group_numbers, related, spelling
from stratlib.study.kinds import Task, task_of

TRIAL_ROWS = 600
FEWEST_UNITS = 10
MOST_STEPS = 11  # of a scale whose fractions are still classes, such as 0 to 5 stars by halves


def split(
    examples: pd.DataFrame,
    test: pd.DataFrame | None,
    group: str | None,
    quick: bool,
    seed: int,
    notes: list[str],
) -> tuple[Task, pd.DataFrame, pd.DataFrame]:
    """The kind of task, and its training and test rows, shuffled.

    Beside the task's columns and `label`, they have a `unit` that related rows share. A test row
    is `seen` if it has a copy in training, as in a published split it may.
    """
    if list(examples) == ["text"]:
        raise ValueError(
            f"{_name(examples)} was read as texts without labels. If each line starts with its "
            "label, use --format labelled; for a table without a header, --format csv "
            "--text column1 --label column2; for a file of labels, --label FILE"
        )
    task = task_of(examples)
    options = {"label": "--label"} | dict.fromkeys(task.columns, "--text")
    options |= {group: "--group"} if group else {}
    _mention_other_texts(examples.drop(columns=list(options), errors="ignore"), notes)
    frames = [_usable(own, task, options, notes) for own in (examples, test) if own is not None]
    frames = [frame.sample(frac=1, random_state=seed) for frame in frames]
    _check_labels(frames[0].label, _name(examples))
    train = frames[0][: TRIAL_ROWS if quick else None]
    if len(set(task.plain(train))) < 2:
        raise ValueError(f"{_name(examples)} holds no texts that differ, and a study needs those")
    if test is None:
        rows = _with_units(train, task, group, notes)
        # Units may differ much in size, so take the fold that comes closest to a fifth.
        fifths = folds_of(rows, 5, seed)
        kept, held_out = min(fifths, key=lambda fold: abs(len(fold[1]) - len(rows) / 5))
        train, tested = rows.iloc[kept], rows.iloc[held_out].assign(seen=False)
    else:
        tested = frames[1].assign(label=_spelt_as(frames[0].label, frames[1].label, _name(test)))
        tested = tested[: TRIAL_ROWS // 4 if quick else None]
        if group:
            ours, theirs = np.split(group_numbers([*train[group], *tested[group]]), [len(train)])
            if (shared := np.isin(ours, theirs)).any():
                notes.append(f"Training rows left out for a test row's {group!r}: {sum(shared):,}.")
            train = train[~shared]
        ours, theirs = np.split(_units(pd.concat([train, tested]), task), [len(train)])
        tested = tested.assign(unit=_units(tested, task, group), seen=np.isin(theirs, ours))
        train = _with_units(train, task, group, notes)
    _check_enough(train, _name(examples), group)
    return task, train, tested


def folds_of(rows: pd.DataFrame, count: int, seed: int) -> Folds:
    """Training and test rows, in the form that scikit-learn takes as `cv`."""
    fold = deal_folds(rows.label, rows.unit, count, seed)
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def place(index: object) -> str:
    """A file's rows are indexed by their places, such as "line 9"."""
    return index if isinstance(index, str) else f"row {index}"


def first_few(names: list[str]) -> str:
    """Three names, and a count of the rest."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _name(frame: pd.DataFrame) -> str:
    return frame.attrs.get("name", "the data")


def _units(rows: pd.DataFrame, task: Task, group: str | None = None) -> np.ndarray:
    texts = rows[task.columns].drop(columns=task.tree_columns)  # a copy's tree may differ
    return related(texts, rows[group] if group else None, rows.label)


def _with_units(rows: pd.DataFrame, task: Task, group: str | None, notes: list) -> pd.DataFrame:
    """Where copies would tie many groups into one unit, each stays in just one of its groups."""
    units = copies = _units(rows, task)
    if count := len(rows) - len(set(copies)):
        notes.append(f"Rows that repeat another, or nearly, and are kept with it: {count:,}.")
    if group and len(rows):
        groups, units = pd.Series(group_numbers(rows[group])), _units(rows, task, group)
        if np.bincount(units).max() > max(len(rows) / 10, 3 * groups.value_counts().max()):
            rows = rows[(groups == groups.groupby(copies).transform("first")).to_numpy()]
            notes.append(f"Copies left out, as they join groups: {len(units) - len(rows):,}.")
            units = _units(rows, task, group)
    return rows.assign(unit=units)


def _mention_other_texts(unread: pd.DataFrame, notes: list[str]) -> None:
    for name, cells in unread[:200].items():
        if sum(len(cell.split()) for cell in cells if isinstance(cell, str)) >= 3 * len(cells):
            notes.append(
                f"The column {name!r} also holds text, and is not read. "
                "To study pairs of texts, name both: --text A --text B."
            )


def _usable(frame: pd.DataFrame, task: Task, options: dict, notes: list[str]) -> pd.DataFrame:
    """Ask for the columns that `options` name. Leave out the odd rows, and say where they are."""
    for column in (column for column in options if column not in frame):
        raise ValueError(
            f"{_name(frame)} has no column {column!r} among {str(list(frame))[:200]}: "
            f"name the right one with {options[column]}"
        )
    for index in frame.index[[isinstance(label, tuple | list | set) for label in frame.label]]:
        raise ValueError(
            f"{_name(frame)}, {place(index)}: a study takes one label for each example. "
            "For several, give KernelSVC an indicator matrix"
        )
    faults = task.faults(frame)
    faults[frame.label.isna().to_numpy()] = "no label"
    for fault in dict.fromkeys(faults[faults != ""]):
        places = first_few(list(map(place, frame.index[faults == fault])))
        notes.append(f"Left out of {_name(frame)} ({fault}): {places}.")
    if (faults != "").all():
        reason = f" ({faults[0]})" if len(faults) else ""
        raise ValueError(f"{_name(frame)} has no usable row{reason}")
    return frame[faults == ""]


def _check_labels(labels: pd.Series, name: str) -> None:
    sizes = labels.value_counts()
    numbers = pd.to_numeric(sizes.index.astype(str).str.replace(",", "."), errors="coerce")
    is_scale = len(sizes) <= MOST_STEPS and labels.dtype.kind != "f"
    # A few words, such as NA, may stand among measurements.
    if np.mean(numbers.notna()) >= 0.9 and np.any(numbers % 1 > 0) and not is_scale:
        raise ValueError(
            f"the labels of {name} are measurements: {len(sizes):,} values from {numbers.min():g} "
            f"to {numbers.max():g}. To predict a number, use KernelSVR. If they are classes, "
            "give them names, as by a letter in front"
        )
    if (sizes >= 5).sum() < 2 or (sizes == 1).sum() > len(labels) / 2:
        raise ValueError(
            f"{name} needs two classes with at least 5 examples each, and most rows in a class "
            f"with others. It has {len(sizes):,} labels in {len(labels):,} rows: "
            "does --label name the right column? To predict a number, use KernelSVR"
        )


def _spelt_as(known: pd.Series, labels: pd.Series, name: str) -> pd.Series:
    """Test labels in the training set's spelling: `1.0` as `1`, or `POS` as `pos`."""
    classes = known.unique().tolist()
    spellings = {spelling(label).casefold(): label for label in classes}
    respelt = {
        own: spellings.get(spelling(own).casefold(), own) for own in labels.unique().tolist()
    }
    labels = labels.map(respelt | {label: label for label in classes})
    if not labels.isin(classes).any():
        raise ValueError(
            f"no label of {name} occurs in training: it has {list(respelt)[:5]}, "
            f"and the training set has {classes[:5]}"
        )
    return labels


def _check_enough(train: pd.DataFrame, name: str, group: str | None) -> None:
    count, by_class = train.unit.nunique(), train.groupby("label").unit.nunique()
    if count < 0.8 * FEWEST_UNITS or (by_class >= 3).sum() < 2:
        linked = f"near-duplicates and rows with one {group!r}" if group else "near-duplicates"
        raise ValueError(
            f"{name} leaves {count:,} unrelated examples to train on, counting {linked} as one. "
            f"A study needs about {FEWEST_UNITS}, and two classes with several each"
        )
