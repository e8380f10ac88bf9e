"""What annotation tools, data hubs and spreadsheets export."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.datasets import dump_svmlight_file

from stratlib import Tree, read_examples
from stratlib.datasets import iter_examples
from stratlib.ranking import mean_average_precision

SENTIMENT = {"_type": "ClassLabel", "names": ["neg", "pos"]}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_text(text, "utf-8", newline="")
        return tmp_path / name

    return write


def labels(path, **options):
    """The labels, with "" for none. Reading whole and row by row must agree on them."""
    whole = read_examples(path, **options).label.fillna("").tolist()
    pieces = iter_examples(path, rows=1, **options)
    assert [label for piece in pieces for label in piece.label.fillna("")] == whole
    return whole


@pytest.mark.parametrize(
    ("name", "feature", "cells", "expected"),
    [
        ("label", SENTIMENT, [1, -1, 0], ["pos", "", "neg"]),
        ("Stance", SENTIMENT, [None, 0, 1], ["", "neg", "pos"]),
        ("labels", {"feature": SENTIMENT}, [[0, 1], [], [1]], [("neg", "pos"), (), ("pos",)]),
        ("label", {"_type": "Value", "dtype": "int64"}, [1, -1, 0], ["1", "-1", "0"]),
    ],
)
def test_hugging_face_classes_have_their_names(tmp_path, name, feature, cells, expected):
    metadata = {"huggingface": json.dumps({"info": {"features": {name: feature}}})}
    table = pa.table({"text": list("abc"), name: cells, "idx": [0, 1, 2]}, metadata=metadata)
    parquet.write_table(table, tmp_path / "a.parquet")
    assert labels(tmp_path / "a.parquet", label=name) == expected


@pytest.mark.parametrize("key", ["label", "labels"])
def test_doccanos_lists_of_one_are_single_labels(write, key):
    rows = [{"id": 1, "text": "x", key: own} for own in ([], ["pos"], ["neg"])]
    assert labels(write("a.jsonl", rows)) == ["", "pos", "neg"]
    assert labels(write("a.json", json.dumps(rows))) == ["", "pos", "neg"]
    rows += [rows[1]] * 30 + [{"id": 1, "text": "x", key: ["pos", "neg"]}]
    assert labels(write("a.jsonl", rows))[:2] == [(), ("pos",)]


def test_what_prodigy_rejects_is_left_out_and_counted(write):
    answers = ["reject", "accept", "ignore", "accept"]
    rows = [{"text": "x", "label": f"L{n}", "answer": answer} for n, answer in enumerate(answers)]
    for path in write("a.jsonl", rows), write("a.csv", pd.DataFrame(rows).to_csv(index=False)):
        assert labels(path) == ["L1", "L3"]
        assert read_examples(path).attrs["dropped"] == {"answer_reject": 1, "answer_ignore": 1}
        assert labels(path, label="answer") == answers
        assert len(read_examples(path, label=False)) == 4
    choices = [{"text": "x", "accept": [row["label"]], "answer": row["answer"]} for row in rows]
    assert labels(write("b.jsonl", choices), label="accept") == ["L1", "L3"]
    assert labels(write("b.csv", "text,label,answer\nx,a,reject\ny,b,Paris\n")) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Text.txt", "1 day\tto go \n\n1 more\rtime \n"),
        ("a.csv", "id,text\n1,1 day\tto go\n2,\n3,1 more time\n"),
        ("a.jsonl", [{"text": text} for text in ("1 day\tto go", "", "1 more time")]),
    ],
)
def test_labels_may_come_in_a_file_of_their_own(write, name, content):
    texts, file = write(name, content), write("Labels.txt", "2\r\n0\r\n2\r\n\r\n")
    assert labels(texts, label=file) == labels(texts, label=str(file)) == ["2", "0", "2"]
    frame = read_examples(texts, label=file)
    assert frame.text.tolist() == ["1 day\tto go", "", "1 more time"]
    assert frame.attrs["columns"]["label"] == file
    for count in (2, 4):
        with pytest.raises(ValueError, match=f"3 examples, but {count} labels in .*Labels.txt"):
            read_examples(texts, label=write("Labels.txt", "0\n" * count))
    with pytest.raises(ValueError, match="no column or file is named"):
        read_examples(texts, label=file.with_name("absent.txt"))


def test_a_column_wins_over_a_file_of_its_name(write, tmp_path, monkeypatch):
    monkeypatch.chdir(write("stars", "x\n").parent)
    assert labels(write("a.csv", "text,stars\ngood,5\n"), label="stars") == ["5"]


def test_the_columns_that_were_taken_are_named(write):
    frame = read_examples(write("a.csv", "Text,Reviewer\ngood,Ann\n"))
    assert frame.attrs["columns"] == {"text": "Text", "label": "Reviewer"}


@pytest.mark.parametrize(
    ("tree", "position"),
    [
        ("(PRN (( () (CD 12) () )))", 9),
        ("(NP (PUNCT () (CD 12) (PUNCT )))", 12),
        ("(S (UH :-() (UH :-)))", 10),
        ("(PRN(()(CD(12))()))", 6),
    ],
)
def test_brackets_that_a_parser_left_bare_give_no_other_tree(write, tree, position):
    with pytest.raises(ValueError, match=f"-LRB-.* at position {position}$"):
        Tree.parse(tree)
    with pytest.raises(ValueError, match=f"line 2: .* at position {position}"):
        read_examples(write("a.mrg", f"(S x)\n{tree}\n"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_a_carriage_return_alone_does_not_end_a_row(write, end):
    for name, lines in [
        ("a.tsv", ["text\tlabel", "good\tpos", "so\rso\tneg"]),
        ("a.csv", ["label,text", "pos,good", "neg,so\rso"]),
        ("a.txt", ["good", "so\rso"]),
    ]:
        assert read_examples(write(name, end.join(lines))).text.tolist() == ["good", "so so"]


@pytest.mark.parametrize(
    ("name", "header", "line"),
    [
        ("a.dat", "", "{} 1:0.5"),
        ("a.klp", "", "{} |BS| x |ES|"),
        ("a.mrg", "", "{} (S x)"),
        ("a.csv", "text,label\n", "x,{} "),
        ("a.tsv", "Stance\ttext\n", "{}\tx"),
        ("a.jsonl", "", '{{"text": "x", "label": "{}"}}'),
        ("a.jsonl", "", '{{"text": "x", "label": ["{}"]}}'),
    ],
)
def test_plus_one_is_the_positive_class(write, name, header, line):
    y = labels(write(name, header + "\n".join(map(line.format, ["-1", "+1", "1"]))))
    assert np.unique(y).tolist() == ["-1", "1"]
    assert mean_average_precision(y, [0.1, 0.9, 0.8], [0, 0, 0]) == 1


def test_no_text_and_no_other_label_loses_its_plus(write):
    frame = read_examples(write("a.csv", "text,label\n+1,+10\n+1,+1\n"))
    assert frame.values.tolist() == [["+1", "+10"], ["+1", "1"]]


@pytest.mark.parametrize("place", [0, 30_000])
def test_an_accent_is_composed_in_whichever_block_it_is(write, place):
    texts = ["th\xe9\xa0vert"] * 30_001
    texts[place] = "the\u0301 vert"
    pieces = iter_examples(write("a.csv", "\n".join(["text", *texts])), rows=1000)
    assert set(pd.concat(pieces).text) == {"th\xe9 vert"}


@pytest.mark.parametrize("comment", [None, "made for a test"])
@pytest.mark.parametrize("order", [1, -1])
def test_scikit_learns_file_of_several_labels(tmp_path, comment, order):
    X, y = np.array([[1, 0], [0, 2], [3, 4]]), np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0]])
    path = str(tmp_path / "a.txt")
    dump_svmlight_file(X[::order], y[::order], path, multilabel=True, comment=comment)
    assert labels(path)[::order] == [("0", "2"), ("1",), ()]
    assert read_examples(path).vector.tolist()[::order] == [{"0": 1}, {"1": 2}, {"0": 3, "1": 4}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "text\tlabel\ngood\t1\nfine\t1\nTotal\t2\n", "line 4: .*totals"),
        ("a.csv", "id,text,n\n1,good,1.5\nGrand total,,1.5\n,,\n", "line 3: .*totals"),
        ("a.tsv", "text\tlabel\n\t-\ngood\t1\n", "line 2: .*units"),
        ("a.csv", "text,label\n(words),[stars]\ngood,1\n", "line 2: .*units"),
        ("a.txt", "| text | label |\n|---|:--|\n| good | 1 |\n", "line 2: .*rule"),
        ("a.csv", "```csv\ntext\ngood\n```\n", "line 1: .*Markdown fence"),
        ("a.txt", "```\ngood\n```\n", "line 1: .*Markdown fence"),
    ],
)
def test_a_row_that_is_no_example_is_named(write, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_examples(write(name, content))


def test_examples_may_look_a_little_like_totals_or_units(write):
    content = "text,label\n[deleted],-\nTotal,3\nTotal,finance\n"
    assert labels(write("a.csv", content)) == ["-", "3", "finance"]


def test_a_table_with_no_header_is_as_wide_as_its_first_row(write):
    with pytest.raises(ValueError, match="line 2: more than 2 cells"):
        read_examples(write("a.csv", "good,pos\ndull, long,neg\n"), "column1", "column2")


def test_a_table_that_pandas_has_saved_twice(write):
    frame = read_examples(write("a.csv", ",Unnamed: 0,text,label\n0,7,good,pos\n"))
    assert frame.to_dict("records") == [{"text": "good", "label": "pos", "unnamed: 0": "7"}]


def test_labels_that_begin_late_are_not_lost(write):
    path = write("a.jsonl", [{"text": "x"}] * 30 + [{"text": "x", "label": "a"}])
    with pytest.raises(ValueError, match="line 31: some examples have 'label'"):
        list(iter_examples(path, rows=10))


def test_a_short_row_alone_in_its_block_is_named(write):
    path = write("a.csv", f"label,text\na,{'x' * 150_000}\nb\n")
    with pytest.raises(ValueError, match="line 3: .*'text' is missing"):
        list(iter_examples(path, rows=1000))


def test_a_fault_far_down_is_named_by_its_line(write):
    path = write("a.csv", "text,label\n" + '"two\nlines",a\n' * 10_000 + "x, y,a\n")
    with pytest.raises(ValueError, match="line 20002: more than 2 cells"):
        read_examples(path)
    with pytest.raises(ValueError, match="line 2: a quote is not closed"):
        read_examples(write("a.csv", 'text,label\n"open,a\nnext,b\n"x y",c\n'))
