import bz2
import csv
import gzip
import io
import json
import lzma
import re
import tracemalloc
import zipfile

import conllu
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stratlib import Tree, read_examples
from stratlib._support.source import MAX_CHARACTERS, Source
from stratlib.datasets import iter_examples
from stratlib.datasets.delimited import _blocks

ROWS = [["Café, bon", "pos"], ["NA", "null"], ['a "b"\nc', "007"]]
CSV = 'text,label\n"Café, bon",pos\nNA,null\n"a ""b""\nc",007\n'
CONLLU = """\
# label = a
# text = Don't go
1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
1\tDo\tdo\tAUX\tVBP\t_\t3\taux\t_\t_
2\tn't\t_\tPART\t_\t_\t3\tadvmod\t_\t_
3\tgo\tgo\tVERB\tVB\t_\t0\troot\t_\t_
3.1\tgo\tgo\tVERB\tVB\t_\t_\t_\t3:conj\t_

# label = b
1\tStop\tstop\tVERB\tVB\t_\t0\troot\t_\t_
"""
# For each format: a file, and its texts and labels.
SAMPLES = {
    "csv": (CSV, ROWS),
    "tsv": ('label\ttext\na\t"Hi" she said\nb\t"open\n', [['"Hi" she said', "a"], ['"open', "b"]]),
    "jsonl": (
        '{"Text": "x", "label": 1}\n\n{"text": 7, "label": true}',
        [["x", "1"], ["7", "true"]],
    ),
    "json": (
        '[\n {"Text": "x", "label": 1},\n {"text": 7, "label": true}\n]',
        [["x", "1"], ["7", "true"]],
    ),
    "fasttext": ("__label__a x , y\nz __label__b\n", [["x , y", "a"], ["z", "b"]]),
    "labelled": ("1 a b\n0 c\n1\td\n0\n", [["a b", "1"], ["c", "0"], ["d", "1"], ["", "0"]]),
    "trec": ("NUM:date When ?\nHUM:ind Who ?\n", [["When ?", "NUM"], ["Who ?", "HUM"]]),
    "semeval": (
        "1\tpositive\tyes\n2\t9\tobjective\thm\n",
        [["yes", "positive"], ["hm", "neutral"]],
    ),
    "relations": (
        '1\t"<e1>a</e1> of <e2>b</e2>"\nPart(e1,e2)\nComment:\n\n2\t"c"\nOther\nComment: x\n',
        [["<e1>a</e1> of <e2>b</e2>", "Part(e1,e2)"], ["c", "Other"]],
    ),
    "conllu": (CONLLU, [["Don't go", "a"], ["Stop", "b"]]),
    "penn": ("a (S (N x) (-NONE- *))\nb\t( (S\n  (N :\\))) )\n", [["x", "a"], [":)", "b"]]),
    "kelp": (
        "a |BS:q| x y |ES| |BT:t| (S(x)) |ET| |BV:bow| x::n:2 |EV| |BDV:d| 1,2 |EV|\n"
        "b |BS:q|z|ES||BT:t|(S(z))|ET||BV:bow||EV||BDV:d|3 4|EDV|\n",
        [["x y", "a"], ["z", "b"]],
    ),
    "kelp pairs": (
        "a s:1 |<| |BS| x |ES| |BQ:q| (x) |EQ| |,| |BT:t| (S(y)) |ET| |>| |BS:text| xy |ES|\n",
        [["xy", "a"]],
    ),
    "svmlight": (
        "+1 |BT| (S (NP x)) |BT| (T #) |ET| qid:2 1:0.5 |BV| 2:1 |EV| # note\n"
        "# a comment\n-1 |BT| (S (NP y)) |BT| |ET| qid:3 |BV| |EV|\n",
        [["x", "1"], ["y", "-1"]],
    ),
}


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


def pairs(path, **options):
    return read_examples(path, **options)[["text", "label"]].values.tolist()


@pytest.mark.parametrize("format", SAMPLES)
def test_each_format_is_recognised_and_streams_the_same_rows(write, format):
    content, expected = SAMPLES[format]
    path = write("a.txt", "\ufeff" + content.replace("\n", "\r\n"))
    named = {"format": format} if format == "labelled" else {}  # nothing marks that one
    assert pairs(path, **named) == pairs(path, format=format.split()[0]) == expected
    pieces = list(iter_examples(path, rows=1, **named))
    assert len(pieces) == len(expected)
    pd.testing.assert_frame_equal(pd.concat(pieces), read_examples(path, **named))


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffText;Label \r\n\r\nCafé, bon;pos\r\n;\r\nNA;null\r\n"a ""b""\r\nc";007\r\n;\r\n',
        'text\tlabel\t\nCafé, bon\tpos\t\nNA\tnull\t\n"a ""b""\nc"\t007\t\n',
        "sep=,\nMy data, 2nd export,\n\n" + CSV,
        CSV.replace("NA,", "text,label\nNA, ").replace("\n", "\r"),
        CSV.replace("é, ", "e\u0301,\xa0"),
    ],
    ids=["spreadsheet", "tabs", "title", "joined", "pasted"],
)
def test_a_table_as_people_save_it_equals_the_clean_one(write, content):
    assert pairs(write("a.CSV", content)) == ROWS


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_damaged_ones_refused(write, suffix, module):
    packed = module.compress(CSV.encode())
    assert pairs(write(f"a.csv.{suffix}", packed)) == ROWS
    for damaged in (packed[:-9], CSV):
        with pytest.raises(ValueError, match="damaged"):
            read_examples(write(f"a.csv.{suffix}", damaged))


def test_a_zip_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("__MACOSX/._a.csv", "")
    assert pairs(tmp_path / "a.zip") == ROWS
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", CSV)
    with pytest.raises(ValueError, match="one file"):
        read_examples(tmp_path / "a.zip")


def test_a_workbook_is_read_from_the_sheet_with_the_header(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["Label", "Text"], *(row[::-1] for row in ROWS), [], [1, 2.5], ["x"]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert pairs(tmp_path / "a.xlsx") == [*ROWS, ["2.5", "1"], ["", "x"]]


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 5002), ("utf-16", 1)])
def test_another_encoding_is_refused_by_line_and_read_when_named(write, encoding, line):
    path = write("a.csv", ("text,label\n" + "x,a\n" * 5000 + "café,b\n").encode(encoding))
    with pytest.raises(ValueError, match=f"line {line}: .*`encoding`"):
        read_examples(path)
    assert pairs(path, encoding=encoding)[-1] == ["café", "b"]


def test_columns_can_be_named_or_numbered(write):
    path = write("a.csv", "id,Review,stars\n007,good,5\n")
    frame = read_examples(path, text="review", label="Stars")
    assert frame.to_dict("records") == [{"text": "good", "label": "5", "id": "007"}]
    path = write("a.tsv", "ham\thello\nspam\twin\n")
    assert pairs(path, text="column2", label="column1") == [["hello", "ham"], ["win", "spam"]]
    with pytest.raises(ValueError, match="no column is named 'stars'"):
        read_examples(path, text="column2", label="stars")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", "Text, call\n\nb\n\n\n", {}),
        ("a.csv", 'text\nText, call\n""\nb\n', {}),
        ("a.csv", 'text,label\n"Text, call",\n,x\nb,\n', {"label": False}),
    ],
)
def test_files_without_labels_keep_their_empty_texts(write, name, content, options):
    frame = read_examples(write(name, content), **options)
    assert frame.to_dict("list") == {"text": ["Text, call", "", "b"]}


def test_no_row_of_a_tsv_swallows_the_next(write):
    path = write("a.tsv", 'label\ttext\na\t"open\nb\tshut"\n')
    assert pairs(path) == [['"open', "a"], ['shut"', "b"]]


def test_semeval_rows_are_decoded_or_dropped_and_counted(write):
    texts = ['"open', "Not Available", r'"a\u002c \""b\"" &amp; \ud83d\ude00"', 'shut"']
    frame = read_examples(write("a.tsv", "".join(f"1\tneutral\t{text}\n" for text in texts)))
    assert frame.text.tolist() == ['"open', 'a, "b" & 😀', 'shut"']
    assert frame.attrs["dropped"] == {"not_available": 1}


def test_trees_and_vectors_get_columns(write):
    light = read_examples(write("a.dat", SAMPLES["svmlight"][0]))
    assert light.tree[0] == Tree.parse("(S (NP x))")
    assert light.tree2.tolist() == [Tree("T", ["#"]), Tree("")]
    assert (light.vector.tolist(), light.vector2[0]) == ([{"1": 0.5}, {}], {"2": 1})
    kelp = read_examples(write("a.klp", SAMPLES["kelp"][0]))
    assert (kelp.t[1], kelp.bow[0], kelp.d[1].tolist()) == (Tree("S", ["z"]), {"x::n": 2}, [3, 4])
    table = read_examples(write("a.csv", "label,tree\na,(LEX##go::v (POS##VB))\n"))
    assert (table.text[0], table.tree[0].size) == ("go", 2)


def test_conllu_gives_the_basic_tree_and_one_tree_for_a_document(write):
    assert read_examples(write("a.conllu", CONLLU)).loct[0] == Tree("go::v", ["do::v", "n't::t"])
    document = "# newdoc id = 1\n" + CONLLU.replace("# label = b\n", "")
    frame = read_examples(write("a.conllu", document.replace("label", "topic")), label="topic")
    assert frame[["text", "label"]].values.tolist() == [["Don't go Stop", "a"]]
    assert [child.label for child in frame.loct[0].children] == ["go::v", "stop::v"]


def test_a_real_treebank_keeps_every_word(shared_data):
    path = shared_data / "ud-ewt" / "en_ewt-ud-dev.conllu"
    sentences = conllu.parse(path.read_text("utf-8"))
    sizes = [sum(isinstance(word["id"], int) for word in sentence) for sentence in sentences]
    assert [tree.size for tree in read_examples(path).loct] == sizes


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mrg", "(S x)\n(S (NP x)\n", "line 2: 1 '\\)' missing at position 10"),
        ("a.mrg", "(S\n x)\nb (S x))\n", "line 3: .* at position 8"),
        ("a.mrg", "a (S x)\n(S x)\n", "line 2: some examples have 'label'"),
        ("a.csv", "review,label,n\nx,a,1\n", "line 1: no column is named 'text'.*review"),
        ("a.csv", 'text,label\n"x\ny",a\nz,\n', "line 4: the label is empty"),
        ("a.csv", "text,label\nx, y,a\n", "line 2: more than 2 cells"),
        ("a.csv", 'text,label\n"x,a\ny,b\n', "line 2: a quote is not closed"),
        ("a.tsv", "label\ttext\na\tcut\nin two\n", "line 3: .* 'text' is missing"),
        ("a.csv", "text,Text\nx,y\n", "line 1: two columns"),
        ("a.csv", "text,label\n", "no examples"),
        ("a.jsonl", '{"text": null}', "line 1: .* 'text' is missing"),
        ("a.jsonl", '{"text": "x", "label": NaN}', "line 1: .* 'label' is missing"),
        ("a.jsonl", '{"text": "x", "label": [["a"]]}', "'label' is a list"),
        ("a.json", '{"text":{"0":"x"}}', "line 1: .*orient='records'"),
        ("a.xml", "<a/>", "save the examples as CSV"),
        pytest.param("a.jsonl", "[" * 100_000, "nested too deeply", id="nested"),
        ("a.mrg", "a b (S x)", "one label"),
        ("a.klp", "a |BG:g| 1 x%%%1 1 |EG|", r"line 1: the part 'g' .*\|BG\|.* not supported"),
        ("a.klp", "a |BS:q| x |BS:r| y |ES|", "line 1: expected a label, then"),
        ("a.klp", "a |BT:t| (S x |ET|", "line 1: .* position 5 in the part 't'"),
        ("a.klp", "a |<| |BS| x |ES| |>|", "line 1: expected a pair"),
        ("a.klp", "a |<| |<| |BS|x|ES| |,| |BS|x|ES| |>| |,| |BS|x|ES| |>|", "pairs of pairs"),
        ("a.json", '[{"text": "x"},\n{"text" "y"}]', "line 2: .*column 9"),
        ("a.json", '[{"text": "x"}, {"text": null}]', "object 2: .*'text' is missing"),
        ("a.json", '[\n{"text" "y"},\n{"text": "x"}\n]\n\n', "line 2: .*column 9"),
        ("a.json", '["x"]', "object 1: expected a JSON array of objects"),
        ("a.parquet", CSV, "not a readable Parquet file"),
        ("a.csv", "id,label\n1,a\n", "no column is named 'text'"),
        ("a.csv", "label,tree\na,(S x)\nb,oak\n", "line 3: .* of 'tree'"),
        ("a.txt", "__label__a x\ny\n", "line 2: expected .*__label__"),
        ("a.klp", "a |BT:t| (S x)", "line 1: expected a label, then"),
        ("a.dat", "+1 |BT| (S x) |ET| qid:\u20283\n-1 |BT| (S x) |ET|", "line 2: .*group"),
        ("a.dat", "Results\n+1 |BT| (S x) |ET|", "line 1: expected a line such as"),
        ("a.dat", "+1 |BT| (S x) |ET| 1:nan |EV|", "finite number"),
        ("a.txt", "NUM:date When ?\nand so on", "line 2: .*`format`"),
        ("a.txt", "title\nNUM:date When ?\nHUM:ind Who ?", "line 1: .*trec"),
        ("a.conllu", CONLLU.replace("\t0\troot", "\t1\troot"), "line 1: .*cycle"),
        ("a.conllu", CONLLU.replace("\tStop\t", " Stop "), "line 10: .*10 fields"),
        ("a.xlsx", CSV, "not what its name says"),
        ("a.xls", CSV, "save the examples as CSV"),
        pytest.param("a.txt", "x\n" + "y" * (MAX_CHARACTERS + 1), "line 2: .*at most", id="long"),
    ],
)
def test_a_fault_is_named_with_its_place(write, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_examples(write(name, content))


def test_labels_that_look_alike_draw_a_warning(write):
    with pytest.warns(UserWarning, match="'pos' and 'POS'"):
        read_examples(write("a.csv", "text,label\nx,pos\ny,POS\n"))


def test_streaming_holds_one_piece_at_a_time(write):
    path = write("a.csv", "text,label\n" + ("x" * 2000 + ",a\n") * 5000)
    tracemalloc.start()
    rows = sum(len(piece) for piece in iter_examples(path, rows=100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 5000
    assert peak < path.stat().st_size / 4


cells = st.text("ab ,;\"\n'#é", min_size=1, max_size=8).filter(lambda cell: cell == cell.strip())


@given(st.lists(st.lists(cells, min_size=2, max_size=2), min_size=1), st.sampled_from(",;\t"))
def test_what_pandas_and_json_write_reads_back(write, rows, separator):
    frame = pd.DataFrame(rows, columns=["text", "label"])
    assert pairs(write("a.csv", frame.to_csv(sep=separator, index=False))) == rows
    assert pairs(write("a.jsonl", "\n".join(map(json.dumps, frame.to_dict("records"))))) == rows


scraps = st.sampled_from([*'()|\t\n\r ",:#\\_-.0{[é', "|BT|", "|ET|", "|BV:t|", "|EV|", "", "\n\n"])
scraps |= st.sampled_from(
    ["|<|", "|,|", "|>|", "|BQ|", "|EQ|", " cost:", " qid:", "\xa0", "\0", "]"]
)
edits = st.lists(st.tuples(st.integers(0, 300), st.integers(0, 6), scraps), min_size=1, max_size=4)


@pytest.mark.filterwarnings("ignore:.*two classes")
@pytest.mark.parametrize("format", SAMPLES)
@settings(max_examples=100)
@given(edits=edits, named=st.booleans())
def test_a_damaged_file_gives_examples_or_our_error(write, format, edits, named):
    content = SAMPLES[format][0]
    for start, length, scrap in edits:
        start %= len(content) + 1
        content = content[:start] + scrap + content[start + length :]
    path = write("fuzz.txt", content)
    try:
        frame = read_examples(path, format=format.split()[0] if named else None)
    except ValueError as error:
        of_the_whole = "the file holds no examples|every line begins"
        assert re.match(rf"{re.escape(str(path))}(, \w+ \d+: |: ({of_the_whole}))", str(error))
    else:
        texts = frame.filter(regex="^text(_[ab])?$").to_numpy()
        assert texts.size and all(isinstance(text, str) for text in texts.flat)


@given(st.lists(st.lists(cells, min_size=2, max_size=2), min_size=1), st.integers(1, 40))
def test_rows_and_their_lines_do_not_depend_on_where_a_block_ends(write, rows, size):
    content = pd.DataFrame(rows).to_csv(index=False, header=False)
    source = Source(write("a.csv", content))
    source.separator = ","
    reader = csv.reader(io.StringIO(content))
    blocks = list(_blocks(source, True, size))
    assert [end - 1 for block in blocks for end in block.lines[1:]] == [
        reader.line_num for _ in reader
    ]
    assert b"".join(block.data for block in blocks).decode() == content
    assert {width for block in blocks for width in block.widths} == {2}


@settings(max_examples=300)
@given(st.text('a ,""\n', max_size=16))
def test_rows_end_where_the_strict_csv_module_ends_them(write, content):
    source = Source(write("a.csv", content + "\n"))
    source.separator = ","
    reader = csv.reader(io.StringIO(content + "\n"), skipinitialspace=True, strict=True)
    try:
        expected = [(reader.line_num + 1, len(cells) or 1) for cells in reader]
    except csv.Error:
        with pytest.raises(ValueError, match="a quote"):
            list(_blocks(source, True, 100))
    else:
        (block,) = _blocks(source, True, 100)
        assert list(zip(block.lines[1:], block.widths, strict=True)) == expected


def test_long_tables_are_read_across_blocks(write):
    texts = [f"{number:07}" for number in range(30_000)]
    pieces = iter_examples(write("a.csv", "text\n" + "\n\n".join(texts) + "\n" * 200_000), rows=999)
    assert pd.concat(pieces).text.tolist() == "\n\n".join(texts).split("\n")
    wide = "text,label\n" + "x,a\n" * 3000 + "y,b" + "," * 2000 + "\n" + "x,a\n" * 3000
    assert pairs(write("a.csv", wide)) == [["x", "a"]] * 3000 + [["y", "b"]] + [["x", "a"]] * 3000
