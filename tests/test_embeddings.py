"""Sentence encoders: the right model, pinned, cached and priced."""

import json
import os
import shutil
import zipfile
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


@pytest.fixture
def folder(peer, tmp_path):
    peer.save(str(tmp_path / "encoder"), create_model_card=False)
    return tmp_path / "encoder"


def set_option(path, **options):
    path.write_text(json.dumps(json.loads(path.read_text()) | options))


def retrain(folder):
    encoder = library.SentenceTransformer(str(folder))
    next(encoder.parameters()).data.neg_()
    encoder.save(str(folder.with_name("other")), create_model_card=False)
    folder.with_name("other").joinpath("model.safetensors").replace(folder / "model.safetensors")


def pool_otherwise(folder):
    set_option(folder / "1_Pooling" / "config.json", pooling_mode="cls")


@pytest.mark.parametrize("change", [retrain, pool_otherwise])
def test_another_model_in_the_folder_is_refused(change, folder, tmp_path):
    fitted = SentenceEmbeddings(folder).fit(TEXTS)
    rows = fitted.transform(TEXTS)
    stratlib.save(fitted, tmp_path / "model")
    (folder / "README.md").write_text("The same model")
    np.testing.assert_allclose(stratlib.load(tmp_path / "model").transform(TEXTS), rows, atol=1e-6)
    change(folder)
    for stale in (fitted, stratlib.load(tmp_path / "model")):
        with pytest.raises(ValueError, match="not the one that this model was trained with"):
            stale.transform(TEXTS)
    assert not np.allclose(fitted.fit_transform(TEXTS), rows, atol=0.01)


def as_released(encoder, path):
    """Save and load it as version 0.2.0 wrote it, with only the digest of the weights."""
    stratlib.save(encoder, path)
    with zipfile.ZipFile(path) as archive:
        content = json.loads(archive.read("model.json"))
    content["model"]["state"] = {"revision_": None}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(content))
    return stratlib.load(path)


def test_an_older_file_knows_its_weights(folder, tmp_path):
    older = as_released(SentenceEmbeddings(folder), tmp_path / "model")
    assert older.transform(TEXTS).shape == (5, 384)
    retrain(folder)
    with pytest.raises(ValueError, match="not the one"):
        older.transform(TEXTS)


def test_a_layer_that_is_random_at_each_load_is_no_other_model(folder, tmp_path):
    from safetensors.torch import load_file, save_file

    weights = load_file(folder / "model.safetensors")
    del weights["pooler.dense.weight"]
    save_file(weights, folder / "model.safetensors")
    older = as_released(SentenceEmbeddings(folder), tmp_path / "model")
    shutil.copytree(folder, tmp_path / "moved")
    moved = older.set_params(model=tmp_path / "moved").transform(TEXTS)
    np.testing.assert_allclose(moved, SentenceEmbeddings(folder).transform(TEXTS), atol=1e-6)


def test_an_empty_prompt_is_none_but_in_older_files(peer, folder, tmp_path):
    settings = folder / "config_sentence_transformers.json"
    set_option(settings, prompts={"query": "ask: "}, default_prompt_name="query")
    plain, prompted = peer.encode(TEXTS), peer.encode([f"ask: {text}" for text in TEXTS])
    bare = SentenceEmbeddings(folder, prompt="")
    stratlib.save(bare, tmp_path / "new")
    for encoder, expected in [
        (SentenceEmbeddings(folder), prompted),
        (bare, plain),
        (stratlib.load(tmp_path / "new"), plain),
        (as_released(bare, tmp_path / "old"), prompted),
    ]:
        np.testing.assert_allclose(encoder.transform(TEXTS), expected, atol=1e-5)


def test_e5_is_known_by_its_snapshot_but_in_older_files(peer, folder, tmp_path):
    snapshot = tmp_path / "models--intfloat--e5-small-v2" / "snapshots" / ("f" * 40)
    encoder = SentenceEmbeddings(shutil.copytree(folder, snapshot))
    prompted = peer.encode([f"query: {text}" for text in TEXTS])
    np.testing.assert_allclose(encoder.transform(TEXTS), prompted, atol=1e-5)
    older = as_released(encoder, tmp_path / "model")
    np.testing.assert_allclose(older.transform(TEXTS), peer.encode(TEXTS), atol=1e-5)


def test_a_folder_without_its_tokenizer_is_refused(folder):
    for path in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        path.unlink()
    with pytest.raises(FileNotFoundError, match="(?i)tokenizer"):
        SentenceEmbeddings(folder).transform(TEXTS)


@pytest.fixture
def offline_home(peer, tmp_path, monkeypatch):
    """The files of a copy of the default model, in the only place where it can be found."""
    from huggingface_hub import constants

    name = "models--sentence-transformers--all-MiniLM-L6-v2"
    downloads = os.environ.get("SENTENCE_TRANSFORMERS_HOME", constants.HF_HUB_CACHE)
    copy = shutil.copytree(Path(downloads, name), tmp_path / "home" / name)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    embeddings._encoder.cache_clear()
    yield copy / "snapshots" / (copy / "refs" / "main").read_text()
    embeddings._encoder.cache_clear()


def test_a_plain_transformer_takes_the_mean_of_its_tokens(offline_home, peer):
    (offline_home / "modules.json").unlink()
    known_to_lack = offline_home.parents[1] / ".no_exist" / offline_home.name
    known_to_lack.mkdir(parents=True, exist_ok=True)
    (known_to_lack / "modules.json").touch()
    np.testing.assert_allclose(SentenceEmbeddings().transform(TEXTS), peer.encode(TEXTS), atol=1e-5)


def test_the_librarys_own_folder_is_searched(offline_home, peer):
    rows = SentenceEmbeddings("all-MiniLM-L6-v2").transform(TEXTS)
    np.testing.assert_allclose(rows, peer.encode(TEXTS), atol=1e-5)
    with pytest.raises(FileNotFoundError, match=r"revision 'v9'.*downloaded \(.*offline mode"):
        SentenceEmbeddings(revision="v9").transform(TEXTS)


@pytest.mark.parametrize("lacking", [["modules.json", "1_Pooling/*"], ["tokenizer*", "vocab*"]])
def test_offline_a_copy_that_lacks_a_part_is_refused(lacking, offline_home):
    for pattern in lacking:
        for path in offline_home.glob(pattern):
            path.unlink()
    with pytest.raises(FileNotFoundError, match="could not be downloaded"):
        SentenceEmbeddings().transform(TEXTS)
