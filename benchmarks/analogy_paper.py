"""Wang and Yang's two tables, with the controls that show what the match contributes."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import Stemmer
from scipy.stats import norm
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize, scale

import dtl
from benchmarks.harness import print_table, run_parts
from jobs import public_data

WIDTH, BAYES_ACCURACY, RANDOM_MATCHES = 10, 0.96, 20
Rng = np.random.Generator
Figures = dict[str, float]


def _print_means(draws: list[Figures], published: Mapping[str, float]) -> None:
    figures = pd.DataFrame(draws)
    print_table(
        [f"Accuracy, {len(draws)} draws", "Mean", "Standard error", "Published"],
        (
            [name, own.mean(), own.sem(), str(published.get(name, ""))]
            for name, own in figures.items()
        ),
    )


def _screened(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.argsort(-dtl.hsic_scores(scale(X), y))[:WIDTH]


def _as_published(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    kernels = np.corrcoef(source.T), np.corrcoef(target.T)
    return dtl.match_features(*kernels, solver="published").target_index


def _two_gaussians(rng: Rng) -> Callable[[int], tuple[np.ndarray, np.ndarray]]:
    """The paper gives no generator. Here no one dimension tells much, and all together do."""
    covariance = np.corrcoef(rng.normal(size=(WIDTH, WIDTH + 3)))
    gap = rng.uniform(0.5, 1, WIDTH) * rng.choice([-1, 1], WIDTH)
    gap *= 2 * norm.ppf(BAYES_ACCURACY) / np.sqrt(gap @ np.linalg.solve(covariance, gap))

    def draw(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        y = np.arange(n_rows) % 2
        return rng.multivariate_normal(-gap / 2, covariance, n_rows) + np.outer(y, gap), y

    return draw


def _synthetic(seed: int) -> Figures:
    draw = _two_gaussians(rng := np.random.default_rng(seed))
    (informative, y), (target, _), (test, truth) = draw(1000), draw(100), draw(2000)
    source = np.c_[informative, rng.normal(size=(len(y), WIDTH))][:, rng.permutation(2 * WIDTH)]

    def accuracy(X: np.ndarray, y: np.ndarray) -> float:
        return LinearDiscriminantAnalysis().fit(X, y).score(test, truth)

    clusters = KMeans(2, n_init=10, random_state=seed).fit_predict(target)
    ranked = source[:, _screened(source, y)]
    model = dtl.StructuralAnalogy(features=WIDTH).fit(target, source=dtl.Domain(source, y))
    return {
        "No source: k-means, then LDA": max(accuracy(target, c) for c in (clusters, 1 - clusters)),
        "Matched by rank of relevance": accuracy(
            ranked[:, np.argsort(_screened(target, clusters))], y
        ),
        "Matched at random": np.mean(
            [accuracy(ranked[:, rng.permutation(WIDTH)], y) for _ in range(RANDOM_MATCHES)]
        ),
        "Algorithm 1, LDA": accuracy(ranked[:, np.argsort(_as_published(ranked, target))], y),
        "dtl's match, LDA": accuracy(model.translate(source), y),
        "dtl's match and classifier": model.score(test, truth),
        "The true match, LDA": accuracy(informative, y),
    }


def table2(_: Path) -> None:
    """Ten Gaussian dimensions, from 100 unlabelled rows; scored on 2,000 others."""
    published = {
        "No source: k-means, then LDA": 0.7235,
        "Matched by rank of relevance": 0.764,
        "Algorithm 1, LDA": 0.9425,
    }
    _print_means([_synthetic(seed) for seed in range(30)], published)


def _stem_counts(texts: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    words = CountVectorizer(stop_words="english", token_pattern="[a-z]{2,}").build_analyzer()
    stem = cache(Stemmer.Stemmer("porter").stemWord)
    vectorizer = CountVectorizer(analyzer=lambda text: map(stem, words(text)), min_df=2)
    return vectorizer.fit_transform(texts).toarray(), vectorizer.get_feature_names_out()


def _diseases(folder: Path, seed: int) -> tuple[Figures, pd.DataFrame]:
    tables, rng = public_data.disease_tables(folder, seed), np.random.default_rng(seed)
    (source, source_words), (target, target_words) = (
        _stem_counts(tables[side]["text"]) for side in ("source", "target")
    )
    y, labels = tables["source"]["label"].to_numpy(), tables["target"]["label"]
    known, truth = labels.notna().to_numpy(), tables["truth"]["label"].to_numpy()
    domain = dtl.Domain(pd.DataFrame(source, columns=source_words), y)
    frame = pd.DataFrame(target, columns=target_words)
    model = dtl.StructuralAnalogy(features=WIDTH).fit(frame, labels, source=domain)
    theirs = domain.X[model.analogy_["source_feature"]].to_numpy()
    own = frame[model.analogy_["target_feature"]].to_numpy()

    def accuracy(X: np.ndarray, y: np.ndarray) -> float:
        classifier = LogisticRegression().fit(normalize(np.log1p(X)), y)
        return classifier.score(normalize(np.log1p(own[~known])), truth)

    orders = [rng.permutation(own.shape[1]) for _ in range(RANDOM_MATCHES)]
    shuffled = theirs[:, orders[0]]
    published = shuffled[:, np.argsort(_as_published(shuffled, own[known]))]
    own_labels = labels[known].to_numpy()
    return {
        "Source alone, random match": np.mean([accuracy(theirs[:, order], y) for order in orders]),
        "Source alone, Algorithm 1": accuracy(published, y),
        "Source alone, dtl's match": accuracy(theirs, y),
        "Expanded set, random match": np.mean(
            [
                accuracy(np.r_[theirs[:, order], own[known]], np.r_[y, own_labels])
                for order in orders
            ]
        ),
        "Expanded set, dtl's match": accuracy(np.r_[theirs, own[known]], np.r_[y, own_labels]),
        "Expanded set, dtl's match and classifier": np.mean(model.transduction_[~known] == truth),
        "Target's labels alone": accuracy(own[known], own_labels),
    }, model.analogy_


def table1(folder: Path) -> None:
    """Cardiovascular to respiratory abstracts; scored on 400 that chose no word."""
    draws, analogies = zip(*(_diseases(folder, seed) for seed in range(10)), strict=True)
    print_table(["Cardiovascular", "Respiratory", "Confidence"], analogies[0].to_numpy())
    _print_means(list(draws), {"Source alone, Algorithm 1": 0.805})


if __name__ == "__main__":
    run_parts(__doc__, {"table1": table1, "table2": table2})
