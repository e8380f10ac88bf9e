"""The tree builder, spaCy, and the cache of parses."""

import subprocess
import sys

import conllu
import joblib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stratlib import Tree
from stratlib._support.costs import count_costs
from stratlib._support.memory import DiskCache, one_call
from stratlib.text import DependencyTrees, tree_from_conllu
from stratlib.text.dependency import LAYOUTS, build_tree
from stratlib.text.parsers import SpacyParser

STORED = DiskCache("parses")
CATS = {
    "grct": "(root (nsubj (NNS cat::n)) (VBP run::v))",
    "lct": "(run::v (cat::n NNS nsubj) VBP root)",
    "loct": "(run::v cat::n)",
}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("STRATLIB_CACHE", str(tmp_path))


@pytest.fixture
def parsed(monkeypatch):
    """The texts that reach spaCy."""
    seen, parse = [], SpacyParser.parse
    monkeypatch.setattr(SpacyParser, "parse", lambda self, X: seen.extend(X) or parse(self, X))
    return seen


def sentence(*rows):
    """CoNLL-U from rows of id, form, lemma, UPOS, XPOS, head and relation."""
    lines = ["\t".join([*row.split()[:5], "_", *row.split()[5:], "_", "_"]) for row in rows]
    return conllu.parse("\n".join(["# text = a comment", *lines, ""]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layouts_from_conllu_and_from_spacy(layout):
    cats = sentence("1 Cats cat NOUN NNS 2 nsubj", "2 run run VERB VBP 0 root")
    assert tree_from_conllu(cats, layout) == Tree.parse(CATS[layout])
    assert DependencyTrees(layout).transform(["cats run"]).tolist() == [Tree.parse(CATS[layout])]


def test_ranges_empty_nodes_and_blank_fields_give_the_basic_tree():
    words = sentence(
        "1-2 Im _ _ _ _ _",
        "1 In _ ADP _ 3 case",
        "2 dem der DET ART 3 det",
        "2.1 x x X _ _ _",
        "3 Alten alt ADJ ADJA 0 root",
    )
    expected = "(root (case (ADP in::i)) (det (ART der::d)) (ADJA alt::j))"
    assert str(tree_from_conllu(words, "grct")) == expected


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        ("2 b b X X 2 dep", "cycle"),
        ("2 b b X X 9 dep", "word 2"),
        ("2 b b X X _ _", "no head"),
        ("3 b b X X 1 dep", "numbered"),
    ],
)
def test_what_is_no_tree_is_refused(second, problem):
    with pytest.raises(ValueError, match=problem):
        tree_from_conllu(sentence("1 a a X X 0 root", second), "lct")


@given(st.permutations(range(1, 9)), st.data(), st.sampled_from(LAYOUTS))
def test_the_builder_matches_the_recursive_definition(order, data, layout):
    heads = {word: data.draw(st.sampled_from(order[:i] or [0])) for i, word in enumerate(order)}

    def define(word):
        left = [define(other) for other in range(1, word) if heads[other] == word]
        right = [define(other) for other in range(word + 1, 9) if heads[other] == word]
        if layout == "grct":
            return Tree(f"r{word}", [*left, Tree(f"T{word}", [f"w{word}"]), *right])
        return Tree(f"w{word}", left + right + [f"T{word}", f"r{word}"] * (layout == "lct"))

    words = [(f"w{word}", f"T{word}", heads[word], f"r{word}") for word in range(1, 9)]
    assert build_tree([words], layout) == define(order[0])


@pytest.mark.parametrize(("layout", "nodes"), [("grct", 3), ("lct", 3), ("loct", 1)])
def test_deep_and_wide_sentences(layout, nodes):
    for heads in (range(2000), [0] + [1] * 400):
        tree = build_tree([[("a::n", "NN", head, "dep") for head in heads]], layout)
        assert tree.size == len(tree.parents()) == nodes * len(heads)


def test_odd_texts_keep_their_rows():
    texts = ["", " \n", "?", "Dogs bark.\n\nThe  cats sleep.", "Acme(r) :) a::b ## x"]
    empty, blank, mark, two, odd = DependencyTrees("loct").transform(texts)
    assert empty == blank == Tree("TEXT")
    assert mark == Tree("?::.")
    assert (two.label, len(two.children), two.size) == ("TEXT", 2, 8)
    assert Tree.parse(str(odd)) == odd


def test_a_text_is_parsed_once_in_a_call_whatever_the_layout(parsed, tmp_path):
    with count_costs() as costs, one_call():
        DependencyTrees("grct", cache=False).transform(["a b", "c", "a  b"])
        DependencyTrees("lct", cache=False).transform(["c", "d"])
    assert parsed == ["a b", "c", "d"]
    assert costs["texts_parsed"] == 3
    assert not list(tmp_path.iterdir())


def test_the_disk_cache_changes_neither_trees_nor_costs(parsed):
    results = []
    for _ in range(2):
        with count_costs() as costs:
            results.append((DependencyTrees().transform(["Où est-il?", ""]).tolist(), costs))
    assert results[0] == results[1]
    assert parsed == ["Où est-il?", ""]
    assert not STORED.read("another version", parsed)


def test_a_full_cache_drops_its_oldest_parses(monkeypatch, tmp_path):
    monkeypatch.setattr(STORED, "max_bytes", 100_000)
    for number in range(200):
        STORED.write("v", {str(number): b"x" * 5000})
    assert list(STORED.read("v", ["0", "199"])) == ["199"]
    assert (tmp_path / "parses.sqlite").stat().st_size < 150_000


def test_a_run_killed_while_writing_leaves_the_cache_as_it_was(tmp_path):
    STORED.write("v", {"kept": b"[]"})
    script = """if True:
        import sqlite3, sys
        database = sqlite3.connect(sys.argv[1])
        database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = 1")
        database.execute("UPDATE parses SET result = zeroblob(1000000)")
        print(flush=True)
        input()"""
    command = [sys.executable, "-c", script, tmp_path / "parses.sqlite"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline()
        writer.kill()
    assert STORED.read("v", ["kept"]) == {"kept": b"[]"}


def test_writers_share_the_cache():
    texts = [str(number) for number in range(60)]
    joblib.Parallel(4, "threading")(joblib.delayed(STORED.write)("v", {t: b"[]"}) for t in texts)
    assert set(STORED.read("v", texts)) == set(texts)


@pytest.mark.parametrize("damage", ["another file", "cut off", "a page", "a result"])
def test_a_damaged_cache_is_rebuilt(damage, tmp_path, parsed):
    texts, path = [f"The {number} cats sleep." for number in range(40)], tmp_path / "parses.sqlite"
    trees = DependencyTrees().transform(texts).tolist()
    whole = path.read_bytes()
    damaged = {
        "another file": b"not a database, and long enough to show it",
        "cut off": whole[:9000],
        "a page": whole[:4096] + b"\xff" * 8192 + whole[12288:],
        "a result": whole.replace(b'"nsubj"]', b'"nsubj"\xff'),
    }
    path.write_bytes(damaged[damage])
    for _ in range(2):
        assert DependencyTrees().transform(texts).tolist() == trees
    assert len(parsed) == 2 * len(texts)


def test_parsing_spreads_over_a_cluster(monkeypatch, parsed):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("stratlib.text.trees._BATCH_CHARACTERS", 20)
    texts = [f"The {number} cats sleep." for number in range(6)]
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.Client(**options), joblib.parallel_config(backend="dask"):
        spread = DependencyTrees(cache=False).transform(texts).tolist()
    assert not parsed
    assert spread == DependencyTrees(cache=False).transform(texts).tolist()


def test_a_spacy_model_in_a_folder(tmp_path):
    import spacy

    folder = spacy.util.get_package_path("en_core_web_sm")
    own = DependencyTrees(model=next(folder.glob("en_core_web_sm-*")))
    assert own.transform(["cats run"]).tolist() == [Tree.parse(CATS["grct"])]
    spacy.blank("en").to_disk(tmp_path / "blank")
    blank = DependencyTrees(model=tmp_path / "blank")
    assert blank.version() != own.version()
    with pytest.raises(ValueError, match="no dependency parser"):
        blank.transform(["cats run"])


@pytest.mark.parametrize(
    ("options", "texts", "problem"),
    [
        ({"layout": "GRCT"}, ["a"], "layout"),
        ({"parser": "malt"}, ["a"], "parser"),
        ({"language": "zz"}, ["a"], "spacy download zz_core_news_sm"),
        ({}, ["a", None], "row 1"),
        ({}, ["a", "word " * 30_000], "begins .word word .* 149,999 characters"),
    ],
)
def test_bad_input_is_named(options, texts, problem):
    with pytest.raises((ValueError, FileNotFoundError), match=problem):
        DependencyTrees(**options).transform(texts)


def test_tokens_are_kept_as_they_are_given():
    tokens = ["New York", "isn't", "e-mail", "."]
    (parse,) = DependencyTrees().parses([tokens])
    lemmas = [lexeme.partition("::")[0] for words in parse for lexeme, *_ in words]
    assert (len(lemmas), lemmas[0]) == (4, "new york")
    trees = DependencyTrees().transform([["cats", "run"], "cats run", ("cats", "run"), []])
    assert trees.tolist() == [Tree.parse(CATS["grct"])] * 3 + [Tree("TEXT")]
    for bad in (["a", ""], [["a"]], 7):
        with pytest.raises(TypeError, match="a list of tokens"):
            DependencyTrees().transform([bad])


def test_a_spacy_doc_brings_its_own_parse_or_else_its_tokens(parsed):
    import spacy
    from spacy.tokens import Doc

    vocab = spacy.blank("de").vocab
    fields = {"tags": ["A", "B", "C"], "heads": [0, 0, 2], "deps": ["ROOT", "oa", "ROOT"]}
    own = Doc(vocab, words=["x", "y", "z"], **fields)
    bare = Doc(vocab, words=["cats", "\n", "run"])
    with count_costs() as costs:
        trees = DependencyTrees("loct").transform([own, bare, own[2:]])
    assert list(map(str, trees)) == ["(TEXT (x::a y::b) z::c)", CATS["loct"], "(z::c)"]
    assert (parsed, costs["texts_parsed"]) == ([("cats", "run")], 1)


def test_a_spacy_folder_that_is_rewritten_is_loaded_anew(tmp_path):
    import spacy

    pipeline = spacy.load("en_core_web_sm", exclude=["ner", "senter"])
    pipeline.to_disk(tmp_path / "own")
    transformer = DependencyTrees("loct", model=tmp_path / "own")
    assert str(transformer.transform(["cats run"])[0]) == CATS["loct"]
    pipeline.get_pipe("attribute_ruler").add([[{"ORTH": "cats"}]], {"LEMMA": "feline"})
    pipeline.to_disk(tmp_path / "own")
    assert str(transformer.transform(["cats run"])[0]) == "(run::v feline::n)"
