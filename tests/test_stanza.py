"""stanza, with real models trained tiny: they parse badly, and exercise the real code.

`python tests/test_stanza.py TREEBANK.conllu FOLDER` builds such models for STANZA_RESOURCES_DIR.
"""

import hashlib
import json
import shutil
import sys
from contextlib import chdir, nullcontext
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import conllu
import numpy as np
import pytest
from filelock import FileLock

from stratlib import Tree, count_costs
from stratlib._support.files import atomic, content_key
from stratlib.datasets import corpus_folder, read_examples
from stratlib.kernels import SubsetTreeKernel
from stratlib.text import ConstituencyTrees, DependencyTrees, parsers, tree_from_conllu
from stratlib.text.dependency import LAYOUTS, build_tree, parse_from_stanza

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


def train_with_defaults(treebank, folder):
    """Train as stanza's guide does: into saved_models/, with word vectors and character models."""
    sentences = conllu.parse(treebank.read_text("utf-8"))[:40]
    Path("words").write_text("".join(sentence.serialize() for sentence in sentences), "utf-8")
    Path("text").write_text("\n".join(s.metadata["text"] for s in sentences) + "\n", "utf-8")
    penn = read_examples(corpus_folder("treebank") / "combined" / "wsj_0003.mrg").tree
    plain = [tree for tree in penn if "-NONE-" not in tree.labels]
    Path("trees").write_text("\n".join(str(Tree("ROOT", tree.children)) for tree in plain))
    pretrain = "saved_models/pos/en_test.pretrain.pt"
    module = import_module("stanza.models.common.pretrain")
    vocabulary = module.PretrainedWordVocab(["the", "a", "."])
    vectors = np.random.default_rng(0).normal(size=(len(vocabulary), 8)).astype("f4")
    module.Pretrain(vocab=vocabulary, emb=import_module("torch").tensor(vectors)).save(pretrain)

    def train(script, options):
        arguments = f"--shorthand en_test --cpu {options}".split()
        import_module(f"stanza.models.{script}").main(arguments)

    charlms = ""
    for side in ("forward", "backward"):
        train(
            "charlm",
            f"--train_file text --eval_file text --{side} --epochs 1 --batch_size 4 --cutoff 1 "
            "--char_emb_dim 4 --char_hidden_dim 8 --no_checkpoint "
            f"--save_dir elsewhere/{side}_charlm --save_name tiny.pt",
        )
        charlms += f" --charlm_{side}_file {folder}/elsewhere/{side}_charlm/tiny.pt"
    files = "--train_file words --eval_file words"
    small = SMALL.replace(
        "--no_pretrain --no_char", f"--charlm --charlm_shorthand en_test {charlms}"
    ).replace("10", "2")
    given = f"--wordvec_pretrain_file {pretrain}"
    train("lemmatizer", f"{files} --dict_only")
    train("tagger", f"{files} {small} --composite_deep_biaff_hidden_dim 8 --batch_size 16")
    train("parser", f"{files} {small} {given} --batch_size 300")
    # Scoring each epoch needs CoreNLP, in Java, and plays no part in what is learnt.
    with pytest.MonkeyPatch.context() as patch:
        training = import_module("stanza.models.constituency.parser_training")
        patch.setattr(training, "EvaluateParser", lambda **_: nullcontext())
        patch.setattr(training, "run_dev_set", lambda *_, **__: (1.0, None, None))
        train(
            "constituency_parser",
            f"--train_file trees --eval_file trees --lang en {given} {charlms} --no_retag "
            "--epochs 1 --epoch_size 10 --no_multistage --hidden_size 16 --num_lstm_layers 1 "
            "--delta_embedding_dim 8 --no_checkpoint",
        )


@pytest.fixture(scope="module")
def trained(stanza, treebank, pytestconfig):
    """A working folder after training, moved since, so that the recorded paths are stale."""
    folder = pytestconfig.cache.mkdir("stanza") / content_key(stanza.__version__, "defaults")
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with atomic(folder) as draft:
                draft.mkdir()
                with chdir(draft):
                    train_with_defaults(treebank, draft)
    return folder


def forget_models():
    parsers._load_stanza.cache_clear()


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


def test_models_trained_with_stanzas_defaults_find_what_they_need(trained, tmp_path):
    sizes = [
        tree.size for tree in DependencyTrees("loct", "stanza", model=trained).transform(TEXTS)
    ]
    assert sizes == [4, 1, 11, 2]
    models = shutil.copytree(trained / "saved_models", tmp_path / "saved_models")
    with pytest.raises(FileNotFoundError, match="tagger.pt was trained with .*forward_charlm"):
        DependencyTrees(parser="stanza", model=models).transform(TEXTS)
    shutil.copytree(trained / "elsewhere", models, dirs_exist_ok=True)
    moved, original = (DependencyTrees("lct", "stanza", model=path) for path in (models, trained))
    assert moved.transform(TEXTS).tolist() == original.transform(TEXTS).tolist()
    shutil.copy(next(models.glob("pos/*tagger.pt")), models / "pos" / "en_other_tagger.pt")
    with pytest.raises(ValueError, match="en_other_tagger.pt and .*only the one to use"):
        moved.transform(TEXTS)


def test_constituency_trees_hold_the_words_under_their_tags(trained):
    transformer = ConstituencyTrees(model=trained)
    texts = ["The cats (all) run.", "", ["New York", "sleeps"]]
    cats, empty, city = trees = transformer.transform(texts)
    assert cats.leaves() == ["The", "cats", "(", "all", ")", "run", "."]
    assert (cats.label, empty, city.leaves()) == ("ROOT", Tree("TEXT"), texts[2])
    assert all(cats.arities[node - 1] == 1 for node, n in enumerate(cats.arities) if not n)
    assert transformer.transform(texts).tolist() == trees.tolist()  # from the cache
    assert transformer.version() != DependencyTrees(parser="stanza", model=trained).version()
    kernel = SubsetTreeKernel()
    np.testing.assert_array_equal(kernel.on(transformer)(texts), kernel(trees))


def test_a_document_brings_its_own_trees_or_else_its_tokens(stanza, models):
    words = [{"id": 1, "text": "New York", "head": 2}, {"id": 2, "text": "b", "head": 0}]
    parsed = stanza.Document([words, words])
    brackets = "(ROOT (S (NP x) (VP y)))"
    (tree,) = import_module("stanza.models.constituency.tree_reader").read_trees(brackets)
    for sentence in parsed.sentences:
        sentence.constituency = tree
    assert Tree.convert(tree) == Tree.parse(brackets)
    assert SubsetTreeKernel()([tree], [brackets]).item() == pytest.approx(1)
    with count_costs() as costs:
        assert str(ConstituencyTrees().transform([parsed])[0]) == f"(TEXT {brackets} {brackets})"
        own = DependencyTrees("loct").transform([parsed.sentences[0]])
    assert (own[0], costs["texts_parsed"]) == (Tree("b::f", ["new york::f"]), 0)
    bare = stanza.Document([[{"id": 1, "text": "New York"}, {"id": 2, "text": "isn't"}]])
    transformer = DependencyTrees("loct", "stanza", model=models)
    first, _, second = transformer.transform([bare, "cats run", ["New York", "isn't"]])
    assert (first, first.size) == (second, 2)


if __name__ == "__main__":
    train_models(Path(sys.argv[1]), Path(sys.argv[2]))
