"""Checksummed downloads into the cache, and where a data set is found."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from stratlib.files import cache_folder
from stratlib.inputs import check_choice


@dataclass(frozen=True)
class Download:
    """A data set that `fetch` can get.

    Attributes
    ----------
    terms : str
        Whose it is, and what may be done with it.
    url : str
        The address of the folder that holds its files.
    folder : str
        The subfolder of the cache that they go to.
    checksums : dict
        Each file's name, and the checksum that it must have.
    remote_folders : dict
        For a file that lies deeper under `url` than it does here, the folders between.
    """

    terms: str
    url: str
    folder: str
    checksums: dict[str, str]
    remote_folders: dict[str, str] = field(default_factory=dict)


DOWNLOADS = {
    "semeval2013": Download(
        terms=(
            "SemEval-2013 Task 2B (Nakov et al. 2013), from a copy in the GitHub repository "
            "cbaziotis/datastories-semeval2017-task4. The tweets belong to their authors and fall "
            "under Twitter's terms. Use them for research, cite the task, and do not "
            "redistribute them."
        ),
        url=(
            "https://raw.githubusercontent.com/cbaziotis/datastories-semeval2017-task4/"
            "faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/"
        ),
        folder="semeval2013",
        checksums={
            "twitter-2013train-A.tsv": (
                "sha256:111969d156c516b40bd504fcedcca52bbd44ec24add6f59290eb94df9b9c392c"
            ),
            "twitter-2013dev-A.tsv": (
                "sha256:e402ab2e9bad766275ef5af490e2c3b0edca8236d60e6e69227589186bffd896"
            ),
            "twitter-2013test-A.tsv": (
                "sha256:eb98d2342016eefda22dd563aa1ccde18aed399eeba572d8c963bbc56c196164"
            ),
        },
    ),
    "semeval2010": Download(
        terms=(
            "SemEval-2010 Task 8 (Hendrickx et al. 2010), under CC BY 3.0, from a copy in the "
            "GitHub repository sahitya0000/Relation-Classification."
        ),
        url=(
            "https://raw.githubusercontent.com/sahitya0000/Relation-Classification/"
            "8eebbf2727013aaaa5ecd18b1f4732bd848e1e1c/corpus/"
        ),
        folder="semeval2010",
        checksums={
            "TRAIN_FILE.TXT": (
                "sha256:c22fee88957d245a4b1650c6743eb8c594dcdeffc6a2aa1fa6cced059eebf0e3"
            ),
            "TEST_FILE_FULL.TXT": (
                "sha256:9ec7a35d5582b4da0fb72aa55a6121bc414ade573459e1dcf68bf189f8c18ae8"
            ),
        },
        remote_folders={
            "TRAIN_FILE.TXT": "SemEval2010_task8_training/",
            "TEST_FILE_FULL.TXT": "SemEval2010_task8_testing_keys/",
        },
    ),
    "trecqa": Download(
        terms=(
            "TrecQA (Wang et al. 2007, in the form of Yao et al. 2013), from the GitHub repository "
            "brmson/dataset-sts. It comes with no licence: use it for research, cite its authors, "
            "and do not redistribute it."
        ),
        url=(
            "https://raw.githubusercontent.com/brmson/dataset-sts/"
            "e1d3375f5b3bc24f21aa4e46f96eb379e9fc1081/data/anssel/wang/"
        ),
        folder="trecqa",
        checksums={
            "train.csv": "sha256:b3398769dee040bceb5ca4ffe49eaa9096e71c9533432031f3bddfdb3dee7a8f",
            "dev.csv": "sha256:3c266ccaa633e929515bc8643a0615c05f64d2fb62b3a687d85ff7fabdf79a6a",
            "test.csv": "sha256:5aaf688f8c79a0eab96c77dcc8919e82006169712a799aa97343588000769288",
        },
    ),
    "kelp": Download(
        terms=(
            "The UIUC questions (labels by Li and Roth 2002) with the trees of the paper's "
            "authors, from the GitHub repository SAG-KeLP/kelp-full, under Apache-2.0."
        ),
        url=(
            "https://raw.githubusercontent.com/SAG-KeLP/kelp-full/"
            "da68b9153e5fc8791f02bc89d160a682aeb3f0ca/src/main/resources/qc/"
        ),
        folder="kelp",
        checksums={
            "train_5500.coarse.klp.gz": (
                "sha256:ffae7694fc5664e228e4daf30bf17b93d987276e6c38cddca485a5a63beb0175"
            ),
            "TREC_10.coarse.klp.gz": (
                "sha256:f2d72def84ecd6907b38e711f421016352ba8233505bbb3c849a140a57cf18f4"
            ),
        },
    ),
    "corpora": Download(
        terms=(
            "Corpora from NLTK's data collection, each under its own terms, which are listed at "
            "https://www.nltk.org/nltk_data/. Brown, Reuters and the Penn Treebank sample are for "
            "non-commercial or research use only; twitter_samples falls under Twitter's Developer "
            "Agreement."
        ),
        url=(
            "https://raw.githubusercontent.com/nltk/nltk_data/"
            "5db857e6f7df11eabb5e5665836db9ec8df07e28/packages/"
        ),
        folder="nltk_data",
        # NLTK's index gives MD5 only.
        checksums={
            "corpora/abc.zip": "md5:ffb36b67ff24cbf7daaf171c897eb904",
            "corpora/brown.zip": "md5:a0a8630959d3d937873b1265b0a05497",
            "corpora/europarl_raw.zip": "md5:7621d5675990b1decc012c823716ee76",
            "corpora/gutenberg.zip": "md5:48c9c8605cd70b0230687557ee543633",
            "corpora/inaugural.zip": "md5:4e01cc9505ed7f9d04a330e67fb45509",
            "corpora/movie_reviews.zip": "md5:155de2b77c6834dd8eea7cbe88e93acb",
            "corpora/opinion_lexicon.zip": "md5:43a521f055063e001845b9d484a50173",
            "corpora/propbank.zip": "md5:2397782c6e6f46c9657f85db8a5421f6",
            "corpora/qc.zip": "md5:afd4145ac31cb8d7db715974b9b8b57a",
            "corpora/reuters.zip": "md5:c2acb24d5cccf8035e0fe8d29f440a68",
            "corpora/rte.zip": "md5:ca21663daa326a3bb53001c3d82e62d6",
            "corpora/senseval.zip": "md5:bfc6a33c62ddc2ec24b02701a2f364ff",
            "corpora/sentence_polarity.zip": "md5:5cdc0cae7f558040d050c90eb2b72e97",
            "corpora/state_union.zip": "md5:044f2d20c592b17a26ac0102111833c9",
            "corpora/stopwords.zip": "md5:8726a900bca7083674536e2593686361",
            "corpora/subjectivity.zip": "md5:a81a44513903ba6bb86f85aeff149561",
            "corpora/treebank.zip": "md5:78c24a97940c2504d0ad35dd3f8a560b",
            "corpora/twitter_samples.zip": "md5:02fc79b5adc0357bc1e14747246fd3c1",
            "corpora/webtext.zip": "md5:6c7680030aae5c997b1370f832545c6a",
            "corpora/wordnet.zip": "md5:b3f38606f626e54c6f060548546f71f0",
            "sentiment/vader_lexicon.zip": "md5:8b3824e2c39b655dd225fb266c8bea53",
        },
    ),
}


def data_folder(name: str) -> Path:
    """Find a data set: in `STRATLIB_DATA`, or else where `fetch` put it.

    Parameters
    ----------
    name : {"semeval2013", "semeval2010", "trecqa", "kelp"}
        The data set. NLTK's corpora are found by `corpus_folder`.

    Returns
    -------
    Path
        The folder that holds all its files.

    Raises
    ------
    FileNotFoundError
        If it is in neither place. The message gives the command that gets it.

    Examples
    --------
    >>> data_folder("trecqa") / "train.csv"  # doctest: +SKIP
    """
    check_choice("name", name, tuple(DOWNLOADS))
    download = DOWNLOADS[name]
    for root in filter(None, [os.environ.get("STRATLIB_DATA"), cache_folder()]):
        folder = Path(root, download.folder).expanduser()
        if all((folder / file).is_file() for file in download.checksums):
            return folder
    raise FileNotFoundError(f"the data set {name!r} is missing: run `stratlib fetch {name}`")


def fetch(name: str) -> Path:
    """Download a data set into the cache.

    A file takes its place only once its checksum matches, and is not downloaded again.

    Parameters
    ----------
    name : {"corpora", "semeval2013", "semeval2010", "trecqa", "kelp"}
        The data set. Its terms are in `DOWNLOADS[name].terms`.

    Returns
    -------
    Path
        The folder that holds its files.

    Examples
    --------
    >>> list(DOWNLOADS["trecqa"].checksums)
    ['train.csv', 'dev.csv', 'test.csv']
    >>> fetch("trecqa")  # doctest: +SKIP
    """
    import pooch

    check_choice("name", name, tuple(DOWNLOADS))
    download = DOWNLOADS[name]
    folder = cache_folder() / download.folder
    for file, checksum in download.checksums.items():
        url = download.url + download.remote_folders.get(file, "") + file
        target = folder / file
        try:
            pooch.retrieve(url, checksum, target.name, target.parent)
        except (OSError, ValueError) as error:
            cause = error if isinstance(error, OSError) else "its checksum is not the pinned one"
            raise OSError(
                f"could not download {url}: {cause}. Run `stratlib fetch {name}` again, "
                f"or put the file at {target}"
            ) from None
    return folder
