"""Checksummed downloads into the cache."""

from dataclasses import dataclass
from pathlib import Path

from stratlib.files import cache_folder
from stratlib.inputs import check_choice


@dataclass(frozen=True)
class Download:
    """Files under one address, with their checksums, and the cache subfolder that they go to."""

    terms: str
    url: str
    folder: str
    checksums: dict[str, str]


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
        # From index.xml at that commit, which gives MD5 only.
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


def fetch(name: str) -> Path:
    """Download "semeval2013" or "corpora" into the cache, and return the folder.

    A file takes its place only once its checksum matches, and is not downloaded again.
    """
    import pooch

    check_choice("name", name, tuple(DOWNLOADS))
    download = DOWNLOADS[name]
    folder = cache_folder() / download.folder
    for file, checksum in download.checksums.items():
        url, target = download.url + file, folder / file
        try:
            pooch.retrieve(url, checksum, target.name, target.parent)
        except (OSError, ValueError) as error:
            cause = error if isinstance(error, OSError) else "its checksum is not the pinned one"
            raise OSError(
                f"could not download {url}: {cause}. Run `stratlib fetch {name}` again, "
                f"or put the file at {target}"
            ) from None
    return folder
