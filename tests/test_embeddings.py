"""Sentence encoders: the right model, pinned, cached and priced."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stratlib
from stratlib._support.costs import count_costs
from stratlib._support.memory import one_call
from stratlib.text import SentenceEmbeddings, embeddings

library = pytest.importorskip("sentence_transformers")
TEXTS = ["A cat , a dog", "", "?!", "Cats don't run", "zzz qqq"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STRATLIB_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def peer():
    try:
        SentenceEmbeddings().version()
    except FileNotFoundError as error:
        pytest.skip(str(error))
    return library.SentenceTransformer(SentenceEmbeddings().model, local_files_only=True)


def test_it_matches_its_library_and_sees_each_text_once(peer):
    with count_costs() as costs, one_call():
        SentenceEmbeddings().transform(TEXTS[:2])
        rows = SentenceEmbeddings().transform(TEXTS * 2)
    assert costs["texts_encoded"] == len(TEXTS)
    np.testing.assert_allclose(rows, peer.encode(TEXTS * 2), atol=1e-5)
    assert SentenceEmbeddings().transform([]).shape == (0, 384)
    assert np.isfinite(SentenceEmbeddings().transform(["cut \ud83d"])).all()


def test_a_later_run_reads_the_disk_unless_told_not_to(peer, monkeypatch):
    first = SentenceEmbeddings().transform(TEXTS)
    monkeypatch.setattr(embeddings, "_encode", None)
    np.testing.assert_array_equal(SentenceEmbeddings().transform(TEXTS), first)
    for other in (SentenceEmbeddings(cache=False), SentenceEmbeddings(prompt="query: ")):
        with pytest.raises(TypeError, match="not callable"):
            other.transform(TEXTS)


def test_a_saved_model_keeps_its_revision(peer, tmp_path):
    fitted = SentenceEmbeddings().fit(TEXTS)
    stratlib.save(fitted, tmp_path / "model")
    loaded = stratlib.load(tmp_path / "model")
    assert loaded.revision_ == fitted.revision_ and len(fitted.revision_) == 40
    np.testing.assert_array_equal(loaded.transform(TEXTS), fitted.transform(TEXTS))


def test_a_folder_is_read_as_it_now_is_and_e5_gets_its_prompt(peer, tmp_path):
    folder = tmp_path / "e5-small-v2"
    peer.save(str(folder), create_model_card=False)
    encoder = SentenceEmbeddings(folder)
    assert encoder.version() == SentenceEmbeddings().version()
    mean = encoder.transform(TEXTS)
    np.testing.assert_allclose(mean, peer.encode([f"query: {text}" for text in TEXTS]), atol=1e-5)
    pooling = folder / "1_Pooling" / "config.json"
    pooling.write_text(json.dumps(json.loads(pooling.read_text()) | {"pooling_mode": "cls"}))
    assert not np.allclose(encoder.transform(TEXTS), mean, atol=0.01)
    with pytest.raises(FileNotFoundError, match="absent"):
        SentenceEmbeddings(tmp_path / "absent").transform(TEXTS)


def test_the_price_follows_the_layers_and_the_length_that_is_read(peer, tmp_path):
    peer.save(str(tmp_path / "half"), create_model_card=False)
    config = tmp_path / "half" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 3}))
    whole = SentenceEmbeddings()
    ratio = whole.work(TEXTS) / SentenceEmbeddings(tmp_path / "half").work(TEXTS)
    assert ratio == pytest.approx(2, 0.1)
    assert whole.work(["a b"]) < whole.work(["a " * 5000]) == whole.work(["a " * 9000])


def test_offline_a_copy_that_lacks_its_pooling_is_refused(peer, tmp_path):
    from huggingface_hub.constants import HF_HUB_CACHE

    name = "models--sentence-transformers--all-MiniLM-L6-v2"
    ignored = shutil.ignore_patterns("modules.json", "1_Pooling")
    shutil.copytree(Path(HF_HUB_CACHE) / name, tmp_path / name, symlinks=True, ignore=ignored)
    code = "from stratlib.text import SentenceEmbeddings; SentenceEmbeddings().transform(['a'])"
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    run = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True)
    assert "could not be downloaded" in run.stderr
