"""A word space against people's ratings of pairs of words, and as a map."""

import numpy as np
import pandas as pd
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from stratlib.scores.intervals import bootstrap

RATINGS = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


def rated_pairs(space: KeyedVectors, name: str) -> pd.DataFrame:
    """Each pair's `rating` and `cosine`, which is missing if the space lacks a word.

    The weights of `build_word_space` were chosen on the pairs that are not `held_out`.
    """
    path = datapath(RATINGS[name])
    pairs = pd.read_csv(path, sep="\t", comment="#", names=["first", "second", "rating"])
    words = zip(pairs["first"].str.lower(), pairs["second"].str.lower(), strict=True)
    cosines = [space.similarity(a, b) if a in space and b in space else np.nan for a, b in words]
    return pairs.assign(cosine=cosines, held_out=pairs.index % 2 == 1)


def agreement(pairs: pd.DataFrame, seed: int = 0) -> dict[str, float]:
    """Spearman's correlation of rating and cosine, with its 95% interval over the known pairs."""
    known = pairs.dropna()[["rating", "cosine"]].to_numpy(float)

    def correlations(drawn: np.ndarray) -> np.ndarray:
        samples = np.array([np.repeat(known, counts.astype(int), axis=0) for counts in drawn])
        ranks = stats.rankdata(samples, axis=1)
        return stats.pearsonr(ranks[..., 0], ranks[..., 1], axis=1).statistic

    correlation, low, high = bootstrap(correlations, len(known), seed=seed)
    counts = {"Pairs": len(pairs), "In the space": len(known)}
    return {**counts, "Correlation": correlation, "From": low, "To": high}


def word_map(space: KeyedVectors, groups: dict[str, str], seed: int = 0) -> pd.DataFrame:
    """A place `x`, `y` for each word of each group, from t-SNE on the vectors alone."""
    words = [(group, word) for group in groups for word in groups[group].split() if word in space]
    points = pd.DataFrame(words, columns=["group", "word"])
    projection = TSNE(perplexity=10, metric="cosine", method="exact", random_state=seed)
    points[["x", "y"]] = projection.fit_transform(space[points.word])
    return points


def plot_word_map(points: pd.DataFrame) -> Figure:
    figure, ax = pyplot.subplots(figsize=(7, 4.2))
    for (group, members), marker in zip(points.groupby("group", sort=False), "osD^v", strict=False):
        ax.plot(members.x, members.y, marker, label=group)
    places = points[["x", "y"]].to_numpy()
    # A word is far wider than high, and goes on the side away from its nearest neighbour.
    nearest = NearestNeighbors(n_neighbors=1).fit(places * (1, 4)).kneighbors()[1][:, 0]
    for word, place, other in zip(points.word, places, places[nearest], strict=True):
        offset, end = (-4, "right") if other[0] > place[0] else (4, "left")
        ax.annotate(word, place, (offset, 0), textcoords="offset points", ha=end, va="center")
    ax.set_axis_off()
    figure.legend(loc="outside lower center", ncols=points.group.nunique())
    return figure
