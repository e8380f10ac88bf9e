import gzip
import re

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st

from stratlib.datasets import read_vectors

WORDS = ["café::n", "New\xa0York", "\xa0", "7"]


@pytest.fixture(scope="module")
def space():
    space = KeyedVectors(3)
    space.add_vectors(WORDS, np.random.default_rng(0).normal(size=(4, 3)))
    return space


@pytest.mark.parametrize("packed", ["", ".gz"])
@pytest.mark.parametrize("name", ["word2vec.txt", "word2vec.bin", "glove.txt"])
def test_what_gensim_writes_reads_back(tmp_path, space, name, packed):
    path = tmp_path / (name + packed)
    space.save_word2vec_format(str(path), binary="bin" in name, write_header="glove" not in name)
    loaded = read_vectors(path)
    assert loaded.index_to_key == WORDS
    np.testing.assert_array_equal(loaded.vectors, space.vectors)
    assert loaded.most_similar("7") == space.most_similar("7")
    assert read_vectors(path, limit=2).index_to_key == WORDS[:2]


@pytest.mark.parametrize(
    "content",
    [
        "2 2\ndog::n\t1.0\t0\t1,2\na b\t1.0\t0\t3,4\n",
        "\ufeffdog::n 1 2 \r\n\r\na b  3 4\r\ndog::n 5 6\r\n",
        "dog::n\t1\t2\na b\t3\t4",
    ],
    ids=["kelp", "untidy", "tabs"],
)
def test_other_layouts(tmp_path, content):
    (tmp_path / "a.gz").write_bytes(gzip.compress(content.encode()))
    loaded = read_vectors(tmp_path / "a.gz")
    assert (loaded.index_to_key, loaded.vectors.tolist()) == (["dog::n", "a b"], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        ("a.txt", b"a 1 2\nb 1 2 3\n", "line 2: expected a word and 2 numbers"),
        ("a.txt", b"a 1 2\nb 1,5 2\n", "line 2: .*1,5"),
        ("a.txt", b"a 1 2\nb nan 2\n", "line 2: .*not finite"),
        ("a.txt", b"3 2\na 1 2\n", "announces 3 words"),
        ("a.txt", b"a 1\n\xe9 2\n", "line 2: .*`encoding`"),
        ("a.txt", b"", "no vectors"),
        ("a.bin", b"999999999999 1\na \0\0\0\0", "word 2: .*cut short or damaged"),
        ("a.bin", b"1 999999999\na ", "1 to 20,000"),
        ("a.bin", b"1 1\na 0.123456\n", "binary=False"),
        ("a.kv", b"\x80\x04", "save_word2vec_format"),
    ],
)
def test_a_fault_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_vectors(tmp_path / name)


@pytest.mark.filterwarnings("ignore:.*left out")
@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([b"1 1\n", b"a ", b"1", b"1e99", b" ", b"\n", b"\t", b",", b"\xff"])),
    st.booleans(),
)
def test_any_file_gives_vectors_or_our_error(tmp_path_factory, scraps, binary):
    path = tmp_path_factory.getbasetemp() / "fuzz.vec"
    path.write_bytes(b"".join(scraps))
    try:
        loaded = read_vectors(path, binary=binary)
    except ValueError as error:
        assert str(error).startswith(str(path))
        assert re.search(r"line \d|word \d|starts with|no vectors|data follows", str(error))
    else:
        assert len(loaded.vectors) == len(loaded) and np.isfinite(loaded.vectors).all()


@pytest.mark.parametrize("odd", [b" ", b"caf\xc3", "中".encode()[:2]])
@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize("name", ["glove.txt", "word2vec.vec", "word2vec.bin"])
def test_a_blank_or_cut_word_is_left_out_and_counted(tmp_path, name, position, odd):
    words = [b"a", b"b"]
    words.insert(position, odd)
    vector = np.array([1, 2], "<f4").tobytes() if "bin" in name else b"1.0 2.0"
    header = b"" if "glove" in name else b"3 2\n"
    (tmp_path / name).write_bytes(header + b"".join(b"%s %s\n" % (w, vector) for w in words))
    with pytest.warns(UserWarning, match="left out 1 of the words"):
        loaded = read_vectors(tmp_path / name)
    assert (loaded.index_to_key, loaded.vectors.tolist()) == (["a", "b"], [[1, 2], [1, 2]])
