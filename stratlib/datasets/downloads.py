"""Checksummed downloads into the cache, and where a data set is found."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from stratlib._support.files import cache_folder
from stratlib._support.inputs import check_choice


@dataclass(frozen=True)
class Download:
    """A data set that `fetch` can get."""

    terms: str  # whose it is, and what may be done with it
    url: str  # of the folder that holds its files
    folder: str  # under the cache
    checksums: dict[str, str]  # by file
    remote_folders: dict[str, str] = field(default_factory=dict)  # of files deeper under `url`


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
DOWNLOADS = {name: Download(**fields) for name, fields in _LISTED.items()}


def data_folder(name: str) -> Path:
    """The folder of a data set: in `STRATLIB_DATA`, or else where `fetch` put it.

    Parameters
    ----------
    name : {"semeval2013", "semeval2010", "trecqa", "kelp"}
        If it is in neither place, a FileNotFoundError gives the command that gets it. NLTK's
        corpora are found by `corpus_folder`.
    """
    check_choice("name", name, tuple(DOWNLOADS))
    download = DOWNLOADS[name]
    for root in filter(None, [os.environ.get("STRATLIB_DATA"), cache_folder()]):
        folder = Path(root, download.folder).expanduser()
        if all((folder / file).is_file() for file in download.checksums):
            return folder
    raise FileNotFoundError(f"the data set {name!r} is missing: run `stratlib fetch {name}`")


def fetch(name: str) -> Path:
    """Download a data set into the cache, and return its folder.

    A file takes its place only once its checksum matches, and is not downloaded again.

    Parameters
    ----------
    name : {"corpora", "semeval2013", "semeval2010", "trecqa", "kelp"}
        The data set. Its terms are in `DOWNLOADS[name].terms`.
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
