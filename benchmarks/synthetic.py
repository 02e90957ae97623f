"""Large synthetic inputs, mixed from real rows.

Noisy copies would make graphs of copies. So the originals are split between the domains first, and
each new row then mixes three rows of its class with one of any class.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from jobs import public_data

PAIRS, LABELLED_EVERY, CHUNK = 1024, 20, 25_000
Mix = Callable[[np.ndarray, int], np.ndarray]  # parents and a seed to new rows


def parents(classes: np.ndarray, pool: np.ndarray, n_rows: int, seed: int) -> np.ndarray:
    """Return four rows of the pool for each new row; the first three share a class."""
    rng, pool = np.random.default_rng(seed), pool[np.argsort(classes[pool], kind="stable")]
    chosen = rng.integers(len(pool), size=(n_rows, 4))
    bounds = (np.searchsorted(classes[pool], classes[pool], side) for side in ("left", "right"))
    chosen[:, 1:3] = rng.integers(*(each[chosen[:, :1]] for each in bounds), size=(n_rows, 2))
    return pool[chosen]


def mixing_numbers(X: np.ndarray) -> Mix:
    def mix(chosen: np.ndarray, seed: int) -> np.ndarray:
        weights = np.random.default_rng(seed).dirichlet([2] * 4, len(chosen)).astype(np.float32)
        return np.einsum("ij,ijk->ik", weights, X[chosen])

    return mix


def mixing_words(texts: Iterable[str]) -> Mix:
    """Take a random stretch of 30 words from each parent."""
    words = [text.split() for text in texts]

    def mix(chosen: np.ndarray, seed: int) -> np.ndarray:
        room = np.array([max(len(each) - 30, 1) for each in words])
        starts = np.random.default_rng(seed).integers(room[chosen]).tolist()
        stretches = (zip(*row, strict=True) for row in zip(chosen.tolist(), starts, strict=True))
        joined = [" ".join(" ".join(words[i][at : at + 30]) for i, at in row) for row in stretches]
        return np.array(joined, object)

    return mix


def _write(path: Path, frames: Iterator[pd.DataFrame]) -> None:
    first = pa.Table.from_pandas(next(frames), preserve_index=False)
    with pq.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, first.schema, preserve_index=False))


def _frames(mix: Mix, chosen: np.ndarray, labels: np.ndarray | None) -> Iterator[pd.DataFrame]:
    for ids in np.split(np.arange(len(chosen)), [PAIRS, *range(CHUNK, len(chosen), CHUNK)]):
        own = None if labels is None else labels[ids]
        yield public_data.table(mix(chosen[ids], ids[0]), own, ids)


def write_mixed(path: Path, X: np.ndarray, chosen: np.ndarray, labels: np.ndarray) -> None:
    """Write a row for each of the `chosen` sets of parents among the rows of X."""
    _write(path, _frames(mixing_numbers(X), chosen, labels))


def _write_task(
    folder: Path,
    mixes: tuple[Mix, Mix],
    classes: np.ndarray,
    n_rows: int,
    labelled_every: int = LABELLED_EVERY,
) -> None:
    order = np.random.default_rng(0).permutation(len(classes))
    paired, *pools = np.split(order, [len(order) // 5, 3 * len(order) // 5])
    source, target = (
        np.r_[parents(classes, paired, PAIRS, 0), parents(classes, pool, n_rows - PAIRS, seed)]
        for seed, pool in enumerate(pools, 1)
    )
    ids = np.arange(n_rows)
    labels = np.where((ids >= PAIRS) & (ids % labelled_every == 0), classes[source[:, 0]], None)
    small = {
        "pairs": pd.DataFrame({"source_id": ids[:PAIRS], "target_id": ids[:PAIRS]}),
        "truth": pd.DataFrame({"id": ids, "label": classes[target[:, 0]]})[PAIRS:],
    }
    public_data.write_tables(small, folder)
    _write(folder / "source.parquet", _frames(mixes[0], source, labels))
    _write(folder / "target.parquet", _frames(mixes[1], target, None))


def write_images(
    data: Path, folder: Path, n_rows: int, labelled_every: int = LABELLED_EVERY
) -> None:
    """MNIST's left halves, 392 columns, to its right halves at half the resolution, 196."""
    left, right, digits = public_data.mnist_halves(data)
    coarse = right.reshape(len(right), -1, 2).mean(axis=2)
    _write_task(
        folder, (mixing_numbers(left), mixing_numbers(coarse)), digits, n_rows, labelled_every
    )


def write_documents(data: Path, folder: Path, n_rows: int) -> None:
    """Ohsumed's ten largest classes, to the same with every word spelt backwards."""
    corpus = public_data.single_label(public_data.ohsumed(data))
    corpus = corpus[corpus["label"].isin(corpus["label"].value_counts().index[:10])]
    backwards = (" ".join(word[::-1] for word in text.split()) for text in corpus["text"])
    mixes = mixing_words(corpus["text"]), mixing_words(backwards)
    _write_task(folder, mixes, corpus["label"].to_numpy(), n_rows)


def write_wide_corpus(data: Path, path: Path, n_rows: int, n_words: int) -> None:
    """Labelled abstracts, each with eight made-up words that widen the vocabulary to `n_words`."""
    corpus = public_data.single_label(public_data.ohsumed(data))
    classes, mix = corpus["label"].to_numpy(), mixing_words(corpus["text"])

    def widened(chosen: np.ndarray, seed: int) -> np.ndarray:
        rare = np.random.default_rng(seed).integers(n_words, size=(len(chosen), 8)).tolist()
        return mix(chosen, seed) + np.array([(" w{}" * 8).format(*row) for row in rare], object)

    chosen = parents(classes, np.arange(len(classes)), n_rows, 0)
    _write(path, _frames(widened, chosen, classes[chosen[:, 0]]))
