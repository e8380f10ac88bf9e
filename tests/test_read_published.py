"""Files as data sets are published, and as other programs write them."""

import gzip
import json
import os

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stratlib import Tree, read_examples
from stratlib.kernels import SubsetTreeKernel

FILMS = {"text": ["a fine film", "dull , long"], "label": ["pos", "neg"]}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(name, content, **options):
        (folder / name).write_text(content, "utf-8", newline="")
        return read_examples(folder / name, **options)

    return read


@pytest.mark.parametrize("name", ["a.txt", "a.train", "a.csv", "a.tsv"])
@pytest.mark.parametrize("gap", [" ", "\t", " , "])
def test_fasttext(read, name, gap):
    content = f"__label__pos{gap}a fine film\n__label__neg{gap}dull , long\n"
    assert read(name, content).to_dict("list") == FILMS


def test_several_labels_make_every_label_a_tuple(read):
    assert list(read("a.txt", "__label__a x\n__label__a __label__b y\n").label) == [
        ("a",),
        ("a", "b"),
    ]
    content = "a |BS| x |ES|\na b |BS| y |ES|\n|BS| z |ES|\n"
    assert list(read("a.klp", content).label) == [("a",), ("a", "b"), ()]
    assert read("a.jsonl", '{"text": "x", "tags": [1, "b"]}', label="tags").label[0] == ("1", "b")


def test_a_first_word_is_a_label_only_when_the_user_says_so(read):
    with pytest.raises(ValueError, match="column1, column2"):
        read("a.tsv", "ham\thi you\nspam\twin\n" * 2)
    by_label = "1 a fine film\n" * 50 + "0 dull\n" * 50
    one_odd = "pos a film\nneg dull\n" * 3 + "mixed so so\n"
    topics = "sport a goal\nnews a vote\n" * 3
    for doubtful in (by_label, topics, "1 a fine film\n0 dull\n", one_odd):
        assert list(read("a.txt", doubtful, label=False).text) == doubtful.splitlines()
        with pytest.raises(ValueError, match="`format` option to labelled .* or to text"):
            read("a.txt", doubtful)
        assert list(read("a.txt", doubtful, format="text").text) == doubtful.splitlines()
        assert read("a.txt", doubtful, format="labelled").text[0].startswith("a ")


@pytest.mark.parametrize(
    "content",
    [
        "RE:meeting moved\nFW:notes from today\n",
        "1 egg\n2 onions\n3 leeks\n",
        "Who is it?\nWhat is it?\n" * 5,
        "The text, with no label\nand another\n",
        "[1] is a citation\nand so on\n",
    ],
)
def test_plain_lines_lose_no_word(read, content):
    assert read("a.txt", content).to_dict("list") == {"text": content.splitlines()}


def test_a_txt_with_a_header_is_a_table(read):
    assert read("a.txt", "id,text\n7,fine\n").to_dict("list") == {"text": ["fine"], "id": ["7"]}


def test_a_json_array_on_one_long_line(read):
    rows = [{"text": "x" * 1000, "label": number % 2} for number in range(1100)]
    assert read("a.json", json.dumps(rows)).label.tolist() == ["0", "1"] * 550


def test_the_content_tells_a_json_array_from_lines(read):
    for name in ("a.json", "a.jsonl", "a.txt"):
        for content in ('[{"text": "x"}]', '{"text": "x"}'):
            assert read(name, content).text.tolist() == ["x"]


def test_a_text_with_offsets_is_not_tidied(read):
    row = {"text": " cafe\u0301 fire", "e1_start": 7, "e1_end": 11}
    assert read("a.jsonl", json.dumps(row)).text[0][7:11] == "fire"


def test_a_pipe_is_refused_since_it_would_lose_its_first_lines(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="a pipe"):
        read_examples(tmp_path / "pipe")


def test_half_an_emoji_is_replaced(read):
    assert read("a.jsonl", r'{"text": "so \ud83d"}').text[0] == "so \ufffd"


def test_parquet(tmp_path):
    path = tmp_path / "a.parquet"
    pd.DataFrame({"Sentence": ["NA", ""], "label": [1, 0]}, index=[9, 4]).iloc[
        [0, 1, 0]
    ].to_parquet(path)
    assert read_examples(path).values.tolist() == [["NA", "1"], ["", "0"], ["NA", "1"]]
    pd.DataFrame({"text": ["a", None]}).to_parquet(path)
    with pytest.raises(ValueError, match="row 2: .*'text' is missing"):
        read_examples(path)


def test_a_folder_for_each_class(tmp_path):
    files = {"README": b"x", "neg/1.txt": b"dull\r\nlong\r\n", "pos/.DS_Store": b"\0"}
    for name, content in (files | {"pos/2.txt.gz": gzip.compress(b"fine")}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert read_examples(tmp_path, places=True).to_dict("index") == {
        "neg/1.txt": {"text": "dull\nlong", "label": "neg", "file": "1.txt"},
        "pos/2.txt.gz": {"text": "fine", "label": "pos", "file": "2.txt.gz"},
    }
    assert read_examples(tmp_path / "neg", label=False).values.tolist() == [["dull\nlong", "1.txt"]]
    (tmp_path / "pos/3.txt").write_bytes(b"caf\xe9")
    with pytest.raises(ValueError, match="pos/3.txt: .*`encoding`"):
        read_examples(tmp_path)
    assert read_examples(tmp_path, encoding="cp1252").text[2] == "café"
    (tmp_path / "neg/train.csv").write_text("text,label")
    for folder in (tmp_path, tmp_path / "pos"):
        with pytest.raises(ValueError, match="a subfolder for each class"):
            read_examples(folder)


@pytest.mark.parametrize("header", ["sentence,label", "text,category", "tree,label", "text,tree"])
def test_of_two_columns_the_other_is_the_missing_one(read, header):
    frame = pd.DataFrame(FILMS).set_axis(header.split(","), axis=1)
    for name, content in [
        ("a.csv", frame.to_csv(index=False)),
        ("a.csv", frame.iloc[:, ::-1].to_csv(sep=";")),
        ("a.json", frame.to_json(orient="records")),
    ]:
        assert read(name, content)[["text", "label"]].to_dict("list") == FILMS


def test_a_cell_that_reads_text_is_no_header(read):
    frame = read("a.csv", "message,label\nsee below,text\nsee above,image\n")
    assert frame.values.tolist() == [["see below", "text"], ["see above", "image"]]
    assert read("a.csv", "Text\n\ntext,label\nx,a\n").values.tolist() == [["x", "a"]]


def test_no_role_is_guessed_from_ids_or_among_three_columns(read):
    for header in ("text,id", "text,Tweet ID", "text,idx"):
        assert "label" not in read("a.csv", f"{header}\nx,1\n")
    assert "label" not in read("a.csv", "text,notes\nx,seen\ny,\n")
    assert "label" not in read("a.jsonl", '{"text": "x", "meta": {"year": 2015}}')
    assert "label" not in read("a.csv", "text,topic,source\nx,a,b\n")
    with pytest.raises(ValueError, match=r"\['idx', 'sentence', 'label'\].*`text`"):
        read("a.csv", "idx,sentence,label\n1,x,a\n")


cells = st.text('ab ,;"\n\t', max_size=8).filter(lambda cell: cell == cell.strip())


@given(st.lists(cells, min_size=1), st.sampled_from(",;\t"))
def test_one_column_as_pandas_writes_it(read, texts, separator):
    content = pd.DataFrame({"text": texts}).to_csv(sep=separator, index=False)
    assert read("a.csv", content).text.tolist() == texts


@given(st.lists(cells, min_size=1), st.sampled_from([1, -1]))
def test_a_tsv_with_tabs_and_line_breaks_as_pandas_writes_it(read, texts, order):
    frame = pd.DataFrame({"text": ["fine", "a\tb\nc", "a\nb\tc", *texts], "label": "pos"})
    content = frame.iloc[:, ::order].to_csv(sep="\t", index=False)
    assert read("a.tsv", content).values.tolist() == frame.values.tolist()


def test_stray_quotes_do_not_join_rows_that_have_their_own_labels_or_ids(read):
    for header, first, second in [("label", "pos", "pos"), ("id", "11", "12")]:
        content = f'text\t{header}\nx\t{first}\n"open\t{second}\nshut"\t{first}\n'
        assert read("a.tsv", content).text.tolist() == ["x", '"open', 'shut"']


def test_a_blank_row_of_one_column_is_an_empty_text(read):
    frame = read("a.csv", "text\r\na\r\n\r\nb\r\n\r\n", places=True)
    assert frame.text.to_dict() == {"line 2": "a", "line 3": "", "line 4": "b"}


def test_the_end_of_a_text_is_not_taken_for_its_label(read):
    content = "text,label,notes\nFine,pos,seen twice\nBad,neg,\nDull, and long,neg\n"
    with pytest.raises(ValueError, match="line 4: .*'and long'.*'notes'.*'neg'.*quote"):
        read("a.csv", content)
    guesses = "text,label,guess\na,pos,pos\nb,neg,pos\nc,mixed,neg\n"
    assert read("a.csv", guesses).label.tolist() == ["pos", "neg", "mixed"]


def test_a_column_named_tree_may_hold_oaks(read):
    assert read("a.csv", "text,label,tree\nx,a,oak\n").tree[0] == "oak"


def test_two_sheets_of_examples_are_named_and_one_can_be_chosen(tmp_path):
    path, book = tmp_path / "a.xlsx", openpyxl.Workbook()
    for title, label in [("Train", "a"), ("Test", None)]:
        sheet = book.create_sheet(title)
        sheet.append(["text", "label"])
        sheet.append([title, label])
    book.save(path)
    with pytest.raises(ValueError, match="'Train' and 'Test'.*`sheet`"):
        read_examples(path)
    assert read_examples(path, sheet="train").text.tolist() == ["Train"]
    with pytest.raises(ValueError, match="row 2: the label is empty"):
        read_examples(path, sheet="Test")
    with pytest.raises(ValueError, match="no sheet is named 'dev'"):
        read_examples(path, sheet="dev")


def test_two_columns_of_texts_are_pairs(read):
    expected = {"text_a": ["x"], "text_b": ["y"], "label": ["1"]}
    assert read("a.csv", "Q,A,label\nx,y,1\n", text=["q", "a"]).to_dict("list") == expected
    assert read("a.csv", "text_b,text_a,label\ny,x,1\n").to_dict("list") == expected


def test_a_backslash_or_a_non_breaking_space_stays_in_its_token(read):
    leaves = [[":\\", "\\"], ["1\xa0000"]]
    penn = "( (S (UH :\\)\n     (SYM \\)))\n( (CD 1\xa0000))\n"
    assert [tree.leaves() for tree in read("a.mrg", penn).tree] == leaves
    kelp = "|BT:t| (S(UH(:\\))(SYM(\\))) |ET|\n|BT:t| (CD(1\xa0000)) |ET| |BV:v| 1\xa0000:2 |EV|\n"
    frame = read("a.klp", kelp)
    assert ([tree.leaves() for tree in frame.t], frame.v[1]) == (leaves, {"1\xa0000": 2})
    assert read("a.csv", "tree\n(CD 1\xa0000)\n").tree[0].leaves() == leaves[1]


def test_svmlight_options_are_not_features(read):
    frame = read("a.dat", "+1 qid:3 sid:1 cost:5 1:0.5\n-1 qid:3 2:1\n0 qid:4 1:2 # doubtful\n")
    assert frame.vector.tolist() == [{"1": 0.5}, {"2": 1}, {"1": 2}]
    assert (frame.weight.tolist(), frame.group.tolist()) == ([5, 1, 1], ["3", "3", "4"])
    assert frame.label.fillna("none").tolist() == ["1", "-1", "none"]
    assert read("a.dat", "1 1:1\n0 2:1\n").label.tolist() == ["1", "0"]
    assert read("a.dat", "0.25 1:1\n-3.5 2:1\n").label.tolist() == ["0.25", "-3.5"]


def test_a_varying_number_of_trees_is_one_forest(read):
    frame = read("a.dat", "+1 cost:2 |BT| (S a) |BT| (S b) |ET|\n-1 |BT| (S c) |ET|\n")
    assert list(map(str, frame.tree)) == ["(TEXT (S a) (S b))", "(S c)"]
    assert (frame.text.tolist(), frame.weight.tolist()) == (["a b", "c"], [2, 1])


def test_kelps_dense_vectors_sequences_and_names_in_capitals(read):
    frame = read("a.klp", "a |BDV:d| 1;2 ; 3 |EDV| |BQ:x| (a) (b) |EQ| |BT:GRCT| (S(x)) |ET|\n")
    assert (frame.d[0].tolist(), frame.x[0], frame.text[0]) == ([1, 2, 3], ["a", "b"], "a b")
    assert SubsetTreeKernel().on("GRCT")(frame).tolist() == [[pytest.approx(1)]]


def test_kelps_pairs_and_regression_targets(read):
    content = "Similarity:3.5 |<| |BS:q| a b |ES| |BT:t| (S(a)) |ET| |,| |BT:t| (S(c)) |ET| |>| "
    assert read("a.txt", content + "|BV:shared| n:1 |EV|\n").to_dict("records") == [
        {
            "text_a": "a b",
            "text_b": "c",
            "t_a": Tree("S", ["a"]),
            "t_b": Tree("S", ["c"]),
            "shared": {"n": 1},
            "similarity": 3.5,
        }
    ]


def test_semeval_as_a_spreadsheet_saves_it(read):
    frame = read("a.tsv", '"1"\t"Positive"\t"so, fine"\n2 \t neutral \t hm\n')
    assert frame.values.tolist() == [["so, fine", "positive", "1"], ["hm", "neutral", "2"]]


def test_conllu_that_is_not_parsed_has_no_trees(read):
    content = "# label = a\n1\tGo\tgo\tVERB\tVB\t_\t_\t_\t_\t_\n"
    assert read("a.conllu", content).to_dict("records") == [{"text": "Go", "label": "a"}]


@pytest.mark.parametrize(
    "end", ["", "\t", "\t2015-09-29", "\tTue Sep 29 12:00:00 +0000 2015", "\t29/09/2015"]
)
def test_a_date_is_no_part_of_a_tweet(read, end):
    frame = read("a.tsv", f'1\tpositive\t"so, fine"{end}\n2\tneutral\tNot Available{end}\n')
    assert frame.text.tolist() == ["so, fine"]
    assert read("a.tsv", "1\tpositive\tsee you\tin 2015\n").text[0] == "see you\tin 2015"
