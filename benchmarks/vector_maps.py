"""Maps between embedding models: python -m benchmarks.vector_maps --data DATA"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import StandardScaler, normalize

import dtl
from benchmarks.harness import print_table, run_parts, timed
from benchmarks.processes import measured

INDEX_ROWS, QUERIES, SEEDS = 1300, 1280, range(3)
MODELS = ("minilm", "e5"), ("para", "minilm")
LARGE_ROWS, LARGE_WIDTH, ROW_GROUP = 5_000_000, 384, 20_000


class Draw(NamedTuple):
    """Two tables that share only their pairs, which come last in both."""

    source: np.ndarray
    target: np.ndarray
    paired_with: list[int | None]
    true_index: np.ndarray  # the first source rows, as the target's model embeds them

    def found(self, mapped: np.ndarray) -> float:
        """Return the share of each query's 10 true neighbours that a search of `mapped` finds."""
        queries = normalize(self.target[:QUERIES])
        true, found = (
            np.argsort(-queries @ normalize(index[:INDEX_ROWS]).T)[:, :10]
            for index in (self.true_index, mapped)
        )
        return float((true[:, :, None] == found[:, None]).any(axis=2).mean())

    def fit(self) -> dtl.VectorMap:
        return dtl.VectorMap().fit(self.source, target=self.target, paired_with=self.paired_with)


def _embeddings(folder: Path, *names: str) -> list[np.ndarray]:
    stored = np.load(folder / "banking77_vectors.npz")
    return [stored[name].astype(np.float32) for name in names]


def _draw(old: np.ndarray, new: np.ndarray, n_pairs: int, seed: int) -> Draw:
    order = np.random.default_rng(seed).permutation(len(old))
    index, queries, pairs, _ = np.split(order, np.cumsum([INDEX_ROWS, QUERIES, n_pairs]))
    new = new @ ortho_group.rvs(new.shape[1], random_state=seed).astype(np.float32)
    paired_with = [None] * INDEX_ROWS + list(range(QUERIES, QUERIES + n_pairs))
    return Draw(old[np.r_[index, pairs]], new[np.r_[queries, pairs]], paired_with, new[index])


def _scripts(draw: Draw) -> Iterator[np.ndarray]:
    """Yield the source as a rotation and as a regression map it."""
    X, Y = draw.source[INDEX_ROWS:], draw.target[QUERIES:]
    ours, theirs = draw.source.mean(axis=0), draw.target.mean(axis=0)
    turn, _ = orthogonal_procrustes(normalize(X - ours), normalize(Y - theirs))
    radius = np.linalg.norm(draw.target - theirs, axis=1).mean()
    yield radius * normalize(draw.source - ours) @ turn + theirs
    yield RidgeCV(np.geomspace(1e-3, 10, 9)).fit(X, Y).predict(draw.source)


def neighbours(folder: Path) -> None:
    def row(models: tuple[str, str], n_pairs: int) -> list[object]:
        draws = [_draw(*_embeddings(folder, *models), n_pairs, seed) for seed in SEEDS]
        maps = [draw.fit() for draw in draws]
        found = [d.found(m.transform(d.source)) for d, m in zip(draws, maps, strict=True)]
        scripts = [[d.found(each) for each in _scripts(d)] for d in draws] if n_pairs else None
        best = np.mean(scripts, axis=0).max() if scripts else "Chance"
        return [" to ".join(models), n_pairs, best, np.mean(found), [m.verdict_ for m in maps]]

    rows = (row(models, n_pairs) for models in MODELS for n_pairs in (0, 30, 500))
    print_table(("Models", "Pairs", "The best script", "dtl", "Verdicts"), rows)


def intervals(folder: Path) -> None:
    def row(n_pairs: int, n_draws: int = 20) -> list[object]:
        held, widths = 0, []
        for seed in range(100, 100 + n_draws):
            draw = _draw(*_embeddings(folder, *MODELS[seed % 2]), n_pairs, seed)
            stated = (fitted := draw.fit()).evidence_["neighbours_found"]
            held += stated["low"] <= draw.found(fitted.transform(draw.source)) <= stated["high"]
            widths.append(stated["high"] - stated["low"])
        return [n_pairs, f"{held} of {n_draws}", np.mean(widths)]

    print_table(("Pairs", "The interval holds", "Its width"), map(row, (30, 100, 500)))


def false_maps(folder: Path, n_draws: int = 100, n_rows: int = 600) -> None:
    (old, new), news = _embeddings(folder, *MODELS[0]), np.load(folder / "masakhanews_vectors.npz")
    unrelated = news["e5"].astype(np.float32)

    def row(name: str, target: np.ndarray, n_pairs: int) -> list[object]:
        verdicts, paired_with = [], [*range(n_pairs), *[None] * (n_rows - n_pairs)]
        for rng in map(np.random.default_rng, range(n_draws)):
            X, Y = (rng.permutation(each)[:n_rows] for each in (old, target))
            verdicts.append(dtl.VectorMap().fit(X, target=Y, paired_with=paired_with).verdict_)
        return [name, verdicts.count("unreliable"), verdicts.count("reliable")]

    cases = ("Unrelated tables", unrelated, 0), ("30 shuffled pairs", new, 30)
    print_table(("Case", f"Unreliable, of {n_draws}", "Reliable"), (row(*case) for case in cases))


def old_classifier(folder: Path) -> None:
    """Bring new vectors to an old classifier, with no pairs and no random turn."""

    def row(models: tuple[str, str]) -> list[object]:
        (old, new), y = _embeddings(folder, *models), np.load(folder / "banking77_vectors.npz")["y"]
        ours, theirs = np.array_split(np.random.default_rng(0).permutation(len(y)), 2)
        scaler = StandardScaler().fit(old[ours])
        classifier = LogisticRegression(max_iter=1000).fit(scaler.transform(old[ours]), y[ours])
        mapped = dtl.VectorMap().fit_transform(new[theirs], target=old[ours])
        rescaled = StandardScaler().fit_transform(new[theirs])
        versions = rescaled, scaler.transform(mapped), scaler.transform(old[theirs])
        return [" to ".join(models), *(classifier.score(each, y[theirs]) for each in versions)]

    print_table(("Old to new", "Rescaled", "Mapped", "Old vectors"), map(row, MODELS))


def _write_large(path: Path, vectors: np.ndarray, n_rows: int) -> None:
    """Write the vectors, and then mixtures of them until there are enough rows."""
    rng, fields = np.random.default_rng(0), {"id": pa.int64()}
    schema = pa.schema(fields | {"vector": pa.list_(pa.float32(), LARGE_WIDTH)})
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for first in range(0, n_rows, ROW_GROUP):
            one, other = vectors[rng.integers(len(vectors), size=(2, ROW_GROUP))]
            block = 0.8 * one + 0.2 * other
            if not first:
                block[: len(vectors)] = vectors
            lists = pa.FixedSizeListArray.from_arrays(block.ravel(), LARGE_WIDTH)
            writer.write_table(pa.table([first + np.arange(ROW_GROUP), lists], schema=schema))


def _copy(path: Path, to: Path) -> None:
    file = pq.ParquetFile(path)
    with pq.ParquetWriter(to, file.schema_arrow, use_dictionary=False, compression="none") as out:
        for group in range(file.num_row_groups):
            out.write_table(file.read_row_group(group))


def large(folder: Path) -> None:
    old, new = _embeddings(folder, *MODELS[0])
    with tempfile.TemporaryDirectory() as scratch:
        paths = {n: Path(scratch, f"{n}.parquet") for n in ("source", "target", "pairs", "out")}
        _write_large(paths["source"], old, LARGE_ROWS)
        _write_large(paths["target"], new, ROW_GROUP)
        pq.write_table(pa.table({"source_id": range(500), "target_id": range(500)}), paths["pairs"])
        copying, _ = timed(lambda: _copy(paths["source"], paths["out"]))
        paths["out"].unlink()
        paths["out"] = Path(scratch, "run")
        usage = measured("dtl", "map", *(f"--{name}={path}" for name, path in paths.items()))
        verdict = json.loads((paths["out"] / "summary.json").read_text())["verdict"]
    row = [LARGE_ROWS, verdict, usage.peak_gib, usage.seconds, copying, usage.seconds / copying]
    print_table(("Rows", "Verdict", "Peak, GiB", "Seconds", "To read and write", "Ratio"), [row])


if __name__ == "__main__":
    parts = {"neighbours": neighbours, "intervals": intervals, "false": false_maps}
    run_parts(__doc__, parts | {"classifier": old_classifier, "large": large})
