import hashlib
import io
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from stratlib._support.files import _nltk_roots
from stratlib.datasets import (
    DOWNLOADS,
    corpus_folder,
    data_folder,
    fetch,
    load_questions,
    load_tweets,
    read_examples,
    read_vectors,
)
from stratlib.datasets.word_spaces import CORPORA

TWEETS = {
    "twitter-2013train-A.tsv": b"1\tpositive\tfine\n1\tpositive\tfine\n2\tneutral\tNot Available\n",
    "twitter-2013dev-A.tsv": b"3\tneutral\tsame id\n4\tneutral\tRT @a: Same TEXT\n5\tneutral\tok\n",
    "twitter-2013test-A.tsv": b"3\tneutral\tother\n6\tneutral\tsame text!\n",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body, fault = self.server.files[self.path[1:]], self.server.fault
        self.send_response(404 if fault == "missing" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"broken": body[::-1], "truncated": body[:5]}.get(fault, body))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server that every download points at, and an empty cache."""
    monkeypatch.setenv("STRATLIB_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("STRATLIB_DATA", raising=False)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("qc/train.txt", b"LOC:city Where is Malm\xf6 ?\n")
        file.writestr("qc/test.txt", "NUM:date When ?\n")
    served = {"semeval2013": TWEETS, "corpora": {"corpora/qc.zip": archive.getvalue()}}
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.fault = TWEETS | served["corpora"], [], None
        server.url = f"http://127.0.0.1:{server.server_port}/"
        for name, files in served.items():
            sums = {file: hashlib.sha256(body).hexdigest() for file, body in files.items()}
            local = replace(DOWNLOADS[name], url=server.url, checksums=sums)
            monkeypatch.setitem(DOWNLOADS, name, local)
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_tweets_are_fetched_once_and_test_tweets_stay_out_of_training(server):
    assert load_tweets()[0].attrs["source"] == "twitter_samples"
    with pytest.raises(FileNotFoundError, match="stratlib fetch semeval2013"):
        load_tweets("semeval2013")
    assert fetch("semeval2013") == fetch("semeval2013")
    assert len(server.requests) == 3
    train, test = load_tweets()
    assert (train.text.tolist(), len(test)) == (["fine", "ok"], 2)
    dropped = {"not_available": 1, "repeated_id": 1, "test_id": 1, "test_text": 1}
    assert train.attrs == {"source": "semeval2013", "dropped": dropped}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("broken", "checksum"), ("truncated", "IncompleteRead"), ("missing", "404")],
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, tmp_path, fault, cause):
    server.fault = fault
    with pytest.raises(OSError, match=f"could not download .*{cause}"):
        fetch("semeval2013")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    server.fault = None
    assert {path.name: path.read_bytes() for path in fetch("semeval2013").iterdir()} == TWEETS


def test_fetched_corpora_are_found_and_unpacked(server, monkeypatch):
    cache_only = _nltk_roots()[-1:]
    monkeypatch.setattr("stratlib._support.files._nltk_roots", lambda: cache_only)
    with pytest.raises(FileNotFoundError, match="'qc' is missing.*stratlib fetch corpora"):
        corpus_folder("qc")
    fetch("corpora")
    assert load_questions()[0].values.tolist() == [["Where is Malmö ?", "LOC"]]


@pytest.mark.parametrize("read", [read_examples, read_vectors])
def test_readers_open_no_address(server, read):
    with pytest.raises(FileNotFoundError, match="not a file"):
        read(server.url + "twitter-2013test-A.tsv")
    assert not server.requests


@pytest.mark.parametrize("data", sorted(set(DOWNLOADS) - {"corpora"}))
def test_the_pinned_checksums_are_those_of_the_real_files(shared_data, data):
    for name, checksum in DOWNLOADS[data].checksums.items():
        content = (data_folder(data) / name).read_bytes()
        assert checksum == f"sha256:{hashlib.sha256(content).hexdigest()}"


def test_the_download_holds_every_corpus_of_the_word_space():
    assert {f"corpora/{name}.zip" for name in CORPORA} <= set(DOWNLOADS["corpora"].checksums)
