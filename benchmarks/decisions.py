"""Rare classes, a new class, and the alarm: python -m benchmarks.decisions --data DATA"""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dtl
from benchmarks import many_tasks, sheets
from benchmarks.harness import print_table, run_parts, timed
from benchmarks.many_tasks import Task

Rng = np.random.Generator
RARE_SHARE, MISS_COST, SEEDS, ROWS = 0.06, 10, range(3), 2500
NEW_SHARE, ALARM_ROWS = 0.05, 200


def _read(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(folder / f"{name}.parquet")


def _rare_tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series, pd.Series]]:
    """Yield each task's name, its rows, which are of the rare class, and which are the source's."""
    rows = _read(folder, "tables/mlc_churn")
    yield "Churn, between states", rows, rows.pop("churn") == "yes", rows.pop("state") < "N"
    rows = _read(folder, "tables/credit_data")
    yield "Credit, between ages", rows, rows.pop("Status") == "bad", rows["Age"] < 36
    rows = _read(folder, "adult").drop(columns=["fnlwgt", "country"])
    yield (
        "Census, men to women",
        rows,
        rows.pop("income").str.contains(">"),
        rows.pop("sex") == "Male",
    )
    rows = _read(folder, "flights").dropna()
    yield (
        "Late flights, between airports",
        rows,
        rows.pop("arr_delay") > 30,
        rows.pop("origin") == "EWR",
    )
    rows = _read(folder, "housing").dropna()
    is_dear = (values := rows.pop("median_house_value")) > values.quantile(0.9)
    yield "Dear districts, between ages", rows, is_dear, rows["housing_median_age"] < 30


def _thinned(is_rare: np.ndarray, rng: Rng) -> np.ndarray:
    """Return random rows, of which the usual share is rare."""
    n_others = min((~is_rare).sum(), round(ROWS * (1 - RARE_SHARE)))
    counts = round(n_others * RARE_SHARE / (1 - RARE_SHARE)), n_others
    pools = np.flatnonzero(is_rare), np.flatnonzero(~is_rare)
    return rng.permutation(
        np.concatenate([rng.permutation(p)[:n] for p, n in zip(pools, counts, strict=True)])
    )


def _cost(named: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean(MISS_COST * (truth & ~named) + (named & ~truth)))


def _costs_of(
    rows: pd.DataFrame, is_rare: np.ndarray, in_source: np.ndarray, seed: int
) -> list[float]:
    rng = np.random.default_rng(seed)
    ours, theirs = (np.flatnonzero(m)[_thinned(is_rare[m], rng)] for m in (in_source, ~in_source))
    source, truth = dtl.Domain(rows.iloc[ours], is_rare[ours]), is_rare[theirs]
    fitted = dtl.TransferClassifier(costs={True: MISS_COST}).fit(rows.iloc[theirs], source=source)
    chances = fitted.label_distributions_[:, 1]
    best = min(_cost(chances >= each, truth) for each in np.r_[np.unique(chances), 2])
    X = pd.get_dummies(rows).astype(float).pipe(lambda t: t.fillna(t.mean())).to_numpy()
    script = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    theirs_said = script.fit(X[ours], is_rare[ours]).predict_proba(X[theirs])[:, 1]
    own, estimate = _cost(fitted.transduction_, truth), fitted.evidence_["estimated_cost"]
    return [
        own,
        best,
        _cost(theirs_said > 1 / (1 + MISS_COST), truth),
        _cost(chances > 1 / 2, truth),
        estimate["low"] <= own <= estimate["high"],
    ]


def costs(folder: Path) -> None:
    found = {
        name: np.mean(
            [_costs_of(rows, rare.to_numpy(bool), source.to_numpy(bool), s) for s in SEEDS], 0
        )
        for name, rows, rare, source in _rare_tables(folder)
    }
    found["Mean"] = np.mean(list(found.values()), axis=0)
    header = "Task", "dtl", "Best threshold", "Logistic regression", "Without costs", "In the range"
    print_table(header, ([name, *own] for name, own in found.items()))


def rare_precision(folder: Path) -> None:
    header = "Predicted as rare", "Width, plain", "Width, favoured", "Ratio", "Holds"
    shares = 0.02, 0.05, 0.1
    print_table(header, ([f"{s:.0%}", *sheets.precision_rates(s, range(300))] for s in shares))


NEW_CLASS_TASKS: dict[str, Callable[[Path, Rng], Task]] = {
    "Commands, German to Dutch": partial(
        many_tasks.other_texts, corpus="xsid", languages=("de", "nl")
    ),
    "Topics, Spanish to Italian": partial(
        many_tasks.other_texts, corpus="sib200", languages=("spa_Latn", "ita_Latn")
    ),
    "News, English to Pidgin": partial(many_tasks.news, language="pcm"),
    "News, English to French": partial(many_tasks.news, language="fra"),
    "Gases, batch 2 to 3": partial(many_tasks.sensors, batches=(2, 3)),
    "Gases, batch 6 to 9": partial(many_tasks.sensors, batches=(6, 9)),
    "Office pictures": partial(many_tasks.cameras, origins=("google_webcam", "google_amazon")),
    "Pancreas, mouse to human": partial(
        many_tasks.genes, name="baron", studies=("mouse", "human"), label="type"
    ),
    "Scenes, with pairs": partial(
        many_tasks.views, name="scene15", keys=("view20", "view59"), pairs=300
    ),
    "News, two embedding models": partial(
        many_tasks.views, name="masakhanews_vectors", keys=("e5", "minilm")
    ),
}


def with_new_class(task: Task, rng: Rng) -> tuple[Task, np.ndarray]:
    """Return the task with one class taken from its source, and which target rows have it."""
    counts = pd.Series(task.truth).value_counts()
    name = rng.choice(counts.index[counts >= NEW_SHARE * len(task.truth)])
    rows = np.flatnonzero(task.truth == name)
    n_kept = round((len(task.truth) - len(rows)) * NEW_SHARE / (1 - NEW_SHARE))
    task = task.without(np.isin(np.arange(len(task.truth)), rng.permutation(rows)[n_kept:]))
    known = task.labels != name
    return task._replace(source=task.source[known], labels=task.labels[known]), task.truth == name


def _new_class_figures(task: Task, is_new: np.ndarray) -> list[float]:
    fitted = task.fit()
    is_novel = fitted.novelty_ > 1 / 2
    return [is_new[fitted.next_rows_[:10]].any(), is_novel[is_new].mean(), is_novel[~is_new].mean()]


def new_class(folder: Path) -> None:
    found = {}
    for name, build in NEW_CLASS_TASKS.items():
        draws = (
            with_new_class(build(folder, rng), rng) for rng in map(np.random.default_rng, SEEDS)
        )
        found[name] = np.mean([_new_class_figures(*each) for each in draws], axis=0)
    found["Mean"] = np.mean(list(found.values()), axis=0)
    header = "Task", "Among the first ten", "Its rows novel", "Other rows novel"
    print_table(header, ([name, *own] for name, own in found.items()))


def _changed(rows: pd.DataFrame, change: str, rng: Rng) -> pd.DataFrame:
    """Return the rows after a fault that leaves each column's mean where it was."""
    rows, numbers = rows.copy(), rows.select_dtypes("number").columns
    one, other = rng.choice(numbers[rows[numbers].nunique() > 10], 2, replace=False)
    if change == "Stuck":
        rows[one] = rows[one].mean()
    elif change == "Swapped":
        rows[one], rows[other] = rows[other], rows[one]
    elif change == "Bad join":
        half = rows.columns[rng.permutation(rows.shape[1]) % 2 == 0]
        rows[half] = rows[half].iloc[rng.permutation(len(rows))].set_axis(rows.index)
    elif change == "Noise":  # of 1% on spectra, and elsewhere of half a standard deviation
        size = 0.01 * rows[numbers].abs().mean() if len(numbers) > 500 else rows[numbers].std() / 2
        rows[numbers] += rng.normal(size=rows[numbers].shape) * size.to_numpy()
    return rows


def _watched_tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    rows = _read(folder, "tables/diamonds")
    yield "Diamonds", rows, rows.pop("price").astype(float)
    rows = _read(folder, "tables/mlc_churn").drop(columns="state")
    yield "Churn", rows, rows.pop("churn")
    rows = _read(folder, "letters")
    yield "Letters", rows, rows.pop("letter")
    rows = _read(folder, "gas").drop(columns=["batch", "ppm"])
    yield "Gases", rows, rows.pop("gas")
    data = many_tasks.arrays(folder, "tablet")
    spectra = pd.DataFrame(np.r_[data["Xcal2"], data["Xtest2"]]).add_prefix("nm ")
    yield "Spectra", spectra, pd.Series(np.r_[data["ycal"], data["ytest"]].ravel())


def _alarm_figures(rows: pd.DataFrame, labels: pd.Series, path: Path) -> list[Any]:
    rng = np.random.default_rng(0)
    order, n_rows = rng.permutation(len(rows)), min(len(rows) // 4, 1000)
    ours, theirs, new = np.split(order, [n_rows, 2 * n_rows])
    estimator = dtl.TransferRegressor if labels.dtype.kind == "f" else dtl.TransferClassifier
    estimator().fit(rows.iloc[theirs], source=dtl.Domain(rows.iloc[ours], labels.iloc[ours])).save(
        path
    )

    def alarms(change: str) -> bool:
        model = dtl.load_model(path)
        model.predict(_changed(rows.iloc[rng.choice(new, ALARM_ROWS, replace=False)], change, rng))
        return bool(model.alarms_)

    changes = "Stuck", "Swapped", "Bad join", "Noise", "None"
    rates = [
        np.mean([alarms(each) for _ in range(100 if each == "None" else 30)]) for each in changes
    ]
    singles = [rows.iloc[[row]] for row in new[: 4 * ALARM_ROWS]]
    watching, unwatched = dtl.load_model(path), dtl.load_model(path)
    unwatched._recent = None
    with_watch, without = (
        timed(lambda model=each: [model.predict(row) for row in singles], 3)[0]  # type: ignore[misc]
        for each in (watching, unwatched)
    )
    streams = [_stream_alarms(path, rows.iloc[rng.choice(new, 10_000)]) for _ in range(10)]
    return [*rates, np.mean(streams), f"{with_watch / without:.2f}"]


def _stream_alarms(path: Path, rows: pd.DataFrame) -> bool:
    """Return whether the watch over recent rows ever sounds. Its steps end where these calls do."""
    model = dtl.load_model(path)
    for start in range(0, len(rows), 100):
        model.predict(rows[start : start + 100])
        if model.alarms_:
            return True
    return False


def alarms(folder: Path) -> None:
    header = (
        "Table",
        "Stuck",
        "Swapped",
        "Bad join",
        "Noise",
        "Like rows",
        "10,000 like rows",
        "Time",
    )
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path, tables = Path(scratch, "model.zarr"), _watched_tables(folder)
        print_table(header, ([name, *_alarm_figures(X, y, path)] for name, X, y in tables))


if __name__ == "__main__":
    parts = {"costs": costs, "precision": rare_precision, "new-class": new_class, "alarms": alarms}
    run_parts(__doc__, parts)
