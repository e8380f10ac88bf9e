"""stanza, with real models trained tiny: they parse badly, and exercise the real code.

`python tests/test_stanza.py TREEBANK.conllu FOLDER` builds such models for STANZA_RESOURCES_DIR.
"""

import hashlib
import json
import shutil
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import conllu
import pytest
from filelock import FileLock

from stratlib import Tree, count_costs
from stratlib.files import atomic, content_key
from stratlib.text import DependencyTrees, tree_from_conllu
from stratlib.text.dependency import LAYOUTS, build_tree, parse_from_stanza
from stratlib.text.stanza_parser import StanzaParser

TEXTS = ["The cats run.", "", "Who wrote it? I don't know.\n\nAsk Ann", "?!"]
SMALL = (
    "--lang en --no_pretrain --no_char --hidden_dim 32 --deep_biaff_hidden_dim 16 "
    "--max_steps 10 --eval_interval 10 --augment_nopunct 0"
)
SCRIPTS = {
    "tokenize": ("tokenizer", "--lang en --steps 60 --eval_steps 60 --lr0 0.02 --hidden_dim 16"),
    "lemma": ("lemmatizer", "--dict_only"),
    "pos": ("tagger", f"{SMALL} --composite_deep_biaff_hidden_dim 8 --batch_size 16"),
    "depparse": ("parser", f"{SMALL} --batch_size 300 --no_checkpoint"),
}


def train_models(treebank, folder):
    """Write `folder` as stanza lays out its downloads."""
    sentences = conllu.parse(treebank.read_text("utf-8"))[:200]
    sentences = [s for s in sentences if all(isinstance(word["id"], int) for word in s)]
    index = {"lang_name": "English", "packages": {"default": dict.fromkeys(SCRIPTS, "tiny")}}
    with TemporaryDirectory() as scratch:
        words, text, labels = (Path(scratch, name) for name in ("conllu", "txt", "toklabels"))
        words.write_text("".join(sentence.serialize() for sentence in sentences), "utf-8")
        text.write_text(" ".join(sentence.metadata["text"] for sentence in sentences), "utf-8")
        prepare = import_module("stanza.utils.datasets.prepare_tokenizer_data")
        prepare.main([str(text), str(words), "-o", str(labels), "-m", f"{scratch}/mwt"])
        for processor, (script, options) in SCRIPTS.items():
            files = ["--train_file", words, "--eval_file", words]
            if processor == "tokenize":
                files = ["--txt_file", text, "--label_file", labels, "--mwt_json_file"]
                files += [f"{scratch}/mwt", "--dev_txt_file", text, "--dev_label_file", labels]
            model = folder / "en" / processor / "tiny.pt"
            common = [
                "--shorthand",
                "en_test",
                "--save_dir",
                model.parent,
                "--save_name",
                "tiny.pt",
            ]
            arguments = [*map(str, files + common), *options.split(), "--cpu"]
            import_module(f"stanza.models.{script}").main(arguments)
            index[processor] = {"tiny": {"md5": hashlib.md5(model.read_bytes()).hexdigest()}}
    (folder / "resources.json").write_text(json.dumps({"en": index, "url": "{lang}/{filename}"}))


@pytest.fixture(scope="module")
def stanza():
    return pytest.importorskip("stanza")


@pytest.fixture(scope="module")
def treebank(shared_data):
    return shared_data / "ud-ewt" / "en_ewt-ud-dev.conllu"


@pytest.fixture(scope="module")
def models(stanza, treebank, pytestconfig):
    folder = pytestconfig.cache.mkdir("stanza") / content_key(stanza.__version__, SCRIPTS)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with atomic(folder) as draft:
                train_models(treebank, draft)
    return folder


def forget_models():
    StanzaParser._pipeline.cache_clear()
    StanzaParser.version.cache_clear()


@pytest.fixture(autouse=True)
def fresh_start(monkeypatch, tmp_path):
    monkeypatch.setenv("STRATLIB_CACHE", str(tmp_path / "cache"))
    yield
    forget_models()


@pytest.fixture
def hub(stanza, models, tmp_path, monkeypatch):
    """A loopback copy of stanza's download site, at which stanza is pointed."""
    site = shutil.copytree(models, tmp_path / "site")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.requests.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site))
    server.requests, server.site = [], site
    url = f"http://127.0.0.1:{server.server_port}"
    index = json.loads((site / "resources.json").read_text())
    index["url"] = f"{url}/{index['url']}"
    version = stanza.resources.common.DEFAULT_RESOURCES_VERSION
    (site / f"resources_{version}.json").write_text(json.dumps(index))
    pipeline = partial(stanza.Pipeline, dir=str(tmp_path / "downloads"), resources_url=url)
    monkeypatch.setattr(stanza, "Pipeline", pipeline)
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_stanza_documents_and_conllu_give_the_same_trees(stanza, treebank):
    text = treebank.read_text("utf-8")
    sentences = conllu.parse(text)
    parse = parse_from_stanza(
        import_module("stanza.utils.conll").CoNLL.conll2doc(input_str=text).sentences
    )
    assert len(parse) == len(sentences) == 2001
    for layout in LAYOUTS:
        expected = [tree_from_conllu([sentence], layout) for sentence in sentences]
        assert [build_tree([words], layout) for words in parse] == expected


def test_a_batch_gives_the_trees_of_stanzas_own_output_text_by_text(stanza, models):
    pipeline = stanza.Pipeline("en", str(models), download_method=None, logging_level="ERROR")
    outputs = [f"{pipeline(' '.join(text.split())):C}\n\n" for text in TEXTS]
    transformer = DependencyTrees("lct", "stanza", model=models)
    with count_costs() as costs:
        trees = transformer.transform(TEXTS * 2).tolist()
    assert trees == [tree_from_conllu(conllu.parse(output), "lct") for output in outputs] * 2
    assert costs["texts_parsed"] == len(TEXTS)
    assert transformer.transform(TEXTS).tolist() == trees[: len(TEXTS)]
    assert transformer.transform([" "]).tolist() == [Tree("TEXT")]
    uncached = DependencyTrees("lct", "stanza", model=models, cache=False)
    assert uncached.transform([""]).tolist() == [Tree("TEXT")]


@pytest.mark.parametrize("with_tokenizer", [True, False])
def test_a_folder_as_the_training_scripts_leave_it(models, tmp_path, with_tokenizer):
    for processor, (script, _) in SCRIPTS.items():
        if with_tokenizer or processor != "tokenize":
            shutil.copy(models / "en" / processor / "tiny.pt", tmp_path / f"en_own_{script}.pt")
    own, standard = (DependencyTrees("loct", "stanza", model=path) for path in (tmp_path, models))
    trees = own.transform(TEXTS).tolist()
    if with_tokenizer:
        assert trees == standard.transform(TEXTS).tolist()
    else:
        assert [tree.size for tree in trees] == [4, 1, 11, 2]
        assert own.version() != standard.version()


def test_models_are_downloaded_once_and_then_reused_offline(hub):
    transformer = DependencyTrees(parser="stanza", cache=False)
    first, version = transformer.transform(TEXTS).tolist(), transformer.version()
    assert len(hub.requests) == 1 + len(SCRIPTS)
    hub.shutdown()
    hub.server_close()
    forget_models()
    assert transformer.transform(TEXTS).tolist() == first
    assert transformer.version() == version


def test_a_damaged_download_is_refused_and_fetched_again(hub):
    model = hub.site / "en" / "pos" / "tiny.pt"
    whole = model.read_bytes()
    model.write_bytes(whole[:100])
    with pytest.raises(FileNotFoundError, match="md5"):
        DependencyTrees(parser="stanza").transform(TEXTS)
    model.write_bytes(whole)
    assert len(DependencyTrees(parser="stanza").transform(TEXTS)) == len(TEXTS)


def test_a_missing_model_is_explained_in_one_line(hub, tmp_path):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(FileNotFoundError, match=r"\A[^\n]*'it'[^\n]*download it once[^\n]*\Z"):
        DependencyTrees(parser="stanza", language="it").transform(TEXTS)
    with pytest.raises(FileNotFoundError, match=r"holds no \*tagger.pt"):
        DependencyTrees(parser="stanza", model=tmp_path).transform(TEXTS)


if __name__ == "__main__":
    train_models(Path(sys.argv[1]), Path(sys.argv[2]))
