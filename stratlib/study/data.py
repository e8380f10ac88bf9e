"""The user's rows: checked, grouped, and split into training and test sets."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stratlib._support.related import Folds, deal_folds, related
from stratlib.study.tasks import Task, task_of

TRIAL_ROWS = 600
FEWEST_GROUPS = 10
IMBALANCED = 0.75  # the commonest class's share, from which accuracy says little


@dataclass
class Part:
    """Examples as the levels take them, with their labels and groups."""

    X: pd.DataFrame | pd.Series
    y: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray | slice) -> "Part":
        return Part(self.X.iloc[rows], self.y[rows], self.groups[rows])

    def is_imbalanced(self) -> bool:
        return pd.Series(self.y).value_counts(normalize=True).iloc[0] >= IMBALANCED

    def folds(self, count: int, seed: int) -> Folds:
        """Training and test rows, in the form that scikit-learn takes as `cv`."""
        fold = deal_folds(self.y, self.groups, count, seed)
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def split(
    examples: pd.DataFrame,
    test: pd.DataFrame | None,
    group: str | None,
    quick: bool,
    seed: int,
    notes: list[str],
) -> tuple[Task, Part, Part]:
    """The kind of task, and its training and test rows, shuffled. No group is in both."""
    if list(examples) == ["text"]:
        raise ValueError(
            f"{_name(examples)} was read as texts without labels. If each line starts with its "
            "label, use --format labelled; for a table without a header, --format csv "
            "--text column1 --label column2"
        )
    _require(examples, ["label"], "--label")
    task = task_of(examples)
    frames = [examples] if test is None else [examples, test]
    for frame in frames:
        _require(frame, task.columns, "--text")
        _require(frame, ["label"], "--label")
        _require(frame, [group] if group else [], "--group")
    _mention_other_texts(examples, [*task.columns, "label", group], notes)
    frames = [_usable(frame, task, notes) for frame in frames]
    frames = [frame.sample(frac=1, random_state=seed) for frame in frames]
    _check_labels(frames[0].label, _name(examples))
    if test is not None:
        frames[1] = frames[1].assign(label=_spelt_as(frames[0].label, frames[1].label, _name(test)))
    if quick:
        frames = [frames[0][:TRIAL_ROWS], *(frame[: TRIAL_ROWS // 4] for frame in frames[1:])]

    rows = pd.concat(frames)
    X = rows["text"] if task.columns == ["text"] else rows[task.columns]
    texts = task.plain(X)
    if not any(map(str.strip, texts)):
        raise ValueError(f"{_name(examples)} holds no texts or trees, and a study reads only those")
    groups = related(np.array(texts, object))
    if copies := len(groups) - len(set(groups)):
        notes.append(f"Rows that repeat another, or nearly, and are kept with it: {copies:,}.")
    if group:
        groups = related(np.array(texts, object), rows[group])
    everything = Part(X, rows.label.to_numpy(), groups)

    if test is None:
        # Groups may differ much in size, so take the fold that comes closest to a fifth.
        fifths = [held_out for _, held_out in everything.folds(5, seed)]
        fifth = min(fifths, key=lambda held_out: abs(len(held_out) - len(rows) / 5))
        tested = np.isin(np.arange(len(rows)), fifth)
    else:
        tested = np.arange(len(rows)) >= len(frames[0])
    leaked = ~tested & np.isin(groups, groups[tested])
    if leaked.any():
        notes.append(f"Training rows left out as related to a test row: {leaked.sum():,}.")
    train = everything[~tested & ~leaked]
    _check_enough(train, _name(examples), group)
    return task, train, everything[tested]


def _name(frame: pd.DataFrame) -> str:
    return frame.attrs.get("name", "the data")


def _require(frame: pd.DataFrame, columns: list[str], option: str) -> None:
    for column in columns:
        if column not in frame:
            raise ValueError(
                f"{_name(frame)} has no column {column!r} among {str(list(frame))[:200]}: "
                f"name the right one with {option}"
            )


def _mention_other_texts(frame: pd.DataFrame, used: list[str | None], notes: list[str]) -> None:
    for name in [name for name in frame if name not in used]:
        words = [len(cell.split()) if isinstance(cell, str) else 0 for cell in frame[name][:200]]
        if words and np.mean(words) >= 3:
            notes.append(
                f"The column {name!r} also holds text, and is not read. "
                "To study pairs of texts, name both: --text A --text B."
            )


def _usable(frame: pd.DataFrame, task: Task, notes: list[str]) -> pd.DataFrame:
    """Leave out the odd rows, and say where they are."""
    several = frame.label.map(lambda label: isinstance(label, tuple | list | set)).to_numpy(bool)
    if several.any():
        raise ValueError(
            f"{_name(frame)}, {place(frame.index[several][0])}: a study takes one label for each "
            "example. For several, give KernelSVC an indicator matrix"
        )
    faults = task.faults(frame)
    faults[frame.label.isna().to_numpy()] = "no label"
    for fault in dict.fromkeys(faults[faults != ""]):
        places = frame.index[faults == fault]
        listed = ", ".join(map(place, places[:3]))
        more = f" and {len(places) - 3:,} more" if len(places) > 3 else ""
        notes.append(f"Left out of {_name(frame)} ({fault}): {listed}{more}.")
    if (faults != "").all():
        reason = f" ({faults[0]})" if len(faults) else ""
        raise ValueError(f"{_name(frame)} has no usable row{reason}")
    return frame[faults == ""]


def place(index: object) -> str:
    """A file's rows are indexed by their places, such as "line 9"."""
    return index if isinstance(index, str) else f"row {index}"


def _check_labels(labels: pd.Series, name: str) -> None:
    sizes = labels.value_counts()
    if (sizes >= 5).sum() < 2 or (sizes == 1).sum() > len(labels) / 2:
        raise ValueError(
            f"{name} needs two classes with at least 5 examples each, and most rows in a class "
            f"with others. It has {len(sizes):,} labels in {len(labels):,} rows: "
            "does --label name the right column? To predict a number, use KernelSVR"
        )


def _spelt_as(known: pd.Series, labels: pd.Series, name: str) -> pd.Series:
    """Test labels in the training set's spelling: `1.0` as `1`, or `POS` as `pos`."""

    def plain(label: object) -> str:
        return re.sub(r"^\+(?=\d)|(?<=\d)\.0*$", "", str(label).casefold())

    classes = known.unique().tolist()
    spellings = {plain(label): label for label in classes}
    respelt = {own: spellings.get(plain(own), own) for own in labels.unique().tolist()}
    labels = labels.map(respelt | {label: label for label in classes})
    if not labels.isin(classes).any():
        raise ValueError(
            f"no label of {name} occurs in training: it has {list(respelt)[:5]}, "
            f"and the training set has {classes[:5]}"
        )
    return labels


def _check_enough(train: Part, name: str, group: str | None) -> None:
    distinct = pd.Series(train.groups).groupby(train.y).nunique()
    count = len(set(train.groups))
    if count < 0.8 * FEWEST_GROUPS or (distinct >= 3).sum() < 2:
        related = f"near-duplicates and rows with one {group!r}" if group else "near-duplicates"
        raise ValueError(
            f"{name} leaves {count:,} unrelated examples to train on, counting {related} as one. "
            f"A study needs about {FEWEST_GROUPS}, and two classes with several each"
        )
