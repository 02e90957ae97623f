"""dtl beside skada, on pictures from four origins: python -m benchmarks.adaptation --data DATA

These are the 12 Office-Caltech tasks on SURF counts, with no target label. dtl gets the counts as
plain arrays. The peers get the literature's preparation: shares of each row, standardised in each
table. They keep skada's defaults, before a logistic regression.
"""

from collections.abc import Iterator
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import skada
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize, scale

import dtl
from benchmarks.harness import print_table, run_parts, timed
from benchmarks.many_tasks import arrays
from dtl.numerics.arrays import FloatArray, IntArray

ORIGINS = "amazon", "caltech10", "dslr", "webcam"
COMPONENTS = 100  # of the subspace methods, as in Long et al. (2013)
ADAPTERS = {
    "No adaptation": lambda: [],
    "skada: CORAL": lambda: [skada.CORALAdapter()],
    "skada: subspace alignment": lambda: [
        skada.SubspaceAlignmentAdapter(COMPONENTS, random_state=0)
    ],
    "skada: transfer components": lambda: [
        skada.TransferComponentAnalysisAdapter("linear", COMPONENTS)
    ],
    "skada: optimal transport": lambda: [skada.OTMappingAdapter()],
}
PUBLISHED = {"JDA (Long et al. 2013)": 0.463, "MEDA (Wang et al. 2018)": 0.527}


def _predicted(method: str, S: FloatArray, y: IntArray, T: FloatArray) -> IntArray:
    if method == "dtl":
        return dtl.TransferClassifier().fit(T, source=dtl.Domain(S, y)).transduction_
    S, T = (scale(normalize(X, "l1")) for X in (S, T))
    domains = np.repeat([1, -2], [len(S), len(T)])
    pipeline = skada.make_da_pipeline(*ADAPTERS[method](), LogisticRegression(max_iter=1000))
    pipeline.fit(np.r_[S, T], np.r_[y, np.full(len(T), -1)], sample_domain=domains)
    return np.asarray(pipeline.predict(T, sample_domain=domains[len(S) :]))


def _rows(folder: Path) -> Iterator[list[Any]]:
    data = arrays(folder, "office_caltech")
    tables = [(data[f"X_surf_{k}"].astype(float), data[f"y_surf_{k}"].astype(int)) for k in ORIGINS]
    for method in ("dtl", *ADAPTERS):
        accuracies, seconds = [], 0.0
        for (S, y), (T, truth) in permutations(tables, 2):
            spent, predicted = timed(partial(_predicted, method, S, y, T))
            accuracies.append(np.mean(predicted == truth))
            seconds += spent
        yield [method, np.mean(accuracies), min(accuracies), f"{seconds:.0f}"]
    yield from ([name, f"*{mean}*", "", ""] for name, mean in PUBLISHED.items())


def surf(folder: Path) -> None:
    print_table(("Method", "Mean accuracy", "Worst task", "Seconds"), _rows(folder))


if __name__ == "__main__":
    run_parts(__doc__, {"surf": surf})
