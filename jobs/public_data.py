"""Turn the public data sets into dtl's input tables.

    python -m jobs.public_data DATA_FOLDER OUT_FOLDER [NAME ...]

benchmarks/README.md lists the files that DATA_FOLDER may hold, with their origins and credits.
"""

import argparse
import tarfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

Tables = dict[str, pd.DataFrame]


def _existing(folder: Path, *names: str) -> Path:
    for name in names:
        if (folder / name).exists():
            return folder / name
    raise FileNotFoundError(f"{folder} has no {' or '.join(names)}; see benchmarks/README.md.")


def arrays(folder: Path, name: str) -> dict[str, np.ndarray]:
    return dict(np.load(_existing(folder, f"{name}.npz")))


def documents(folder: Path, name: str) -> pd.DataFrame:
    """Return a corpus with `id`, `text`, and `labels` as lists."""
    return pd.read_json(_existing(folder, f"{name}.jsonl.gz"), lines=True, dtype=False)


def mnist(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the images, shape (70000, 28, 28), and their digits; fetched from OpenML if absent."""
    if (folder / "mnist.npz").exists():
        data = arrays(folder, "mnist")
        return data["X"].reshape(-1, 28, 28), data["y"]
    from sklearn.datasets import fetch_openml

    X, y = fetch_openml("mnist_784", version=1, data_home=folder, return_X_y=True, as_frame=False)
    return X.astype(np.uint8).reshape(-1, 28, 28), y.astype(int)


def mnist_halves(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the left halves, the right halves, and the digits."""
    images, digits = mnist(folder)
    left, right = (half.reshape(len(digits), -1) for half in np.split(images, 2, axis=2))
    return left.astype(np.float32), right.astype(np.float32), digits


def ohsumed(folder: Path) -> pd.DataFrame:
    """The origin's archive has a file for each abstract, in the folder of each of its classes."""
    path = _existing(folder, "ohsumed.jsonl.gz", "ohsumed-first-20000-docs.tar.gz")
    if path.name.endswith(".jsonl.gz"):
        return documents(folder, "ohsumed")
    texts, labels = {}, defaultdict(list)
    with tarfile.open(path) as archive:
        for member in archive:
            if file := archive.extractfile(member):
                *_, label, name = member.name.split("/")
                texts[name] = file.read().decode("latin-1")
                labels[name].append(label)
    return pd.DataFrame({"id": texts.keys(), "text": texts.values(), "labels": labels.values()})


def single_label(corpus: pd.DataFrame) -> pd.DataFrame:
    alone = corpus[corpus["labels"].str.len() == 1]
    return alone.assign(label=alone["labels"].str[0])[["id", "label", "text"]]


def table(
    rows: np.ndarray, labels: np.ndarray | None = None, ids: np.ndarray | None = None
) -> pd.DataFrame:
    """Return numbers or texts as an input table. A label of None is unknown."""
    frame = pd.DataFrame({"text": rows}) if rows.ndim == 1 else pd.DataFrame(rows).add_prefix("x")
    head = {"id": np.arange(len(rows)) if ids is None else ids}
    if labels is not None:
        head["label"] = pd.array([None if y is None else str(y) for y in labels], "string")
    return pd.concat([pd.DataFrame(head), frame], axis=1)


def paired_tables(
    source: np.ndarray, source_labels: np.ndarray, target: np.ndarray, truth: np.ndarray, pairs: int
) -> Tables:
    """The first `pairs` rows of both sides are paired; labels and truth are for the last rows."""
    unknown = np.full(len(source) - len(source_labels), None)
    return {
        "source": table(source, np.r_[unknown, source_labels]),
        "target": table(target),
        "pairs": pd.DataFrame({"source_id": range(pairs), "target_id": range(pairs)}),
        "truth": pd.DataFrame({"id": range(len(target) - len(truth), len(target)), "label": truth}),
    }


def mnist_tables(folder: Path, seed: int = 0, pairs: int = 1024) -> Tables:
    """Chang et al.'s sizes: 2,000 source labels, 1,024 spare target rows and 2,000 to score."""
    left, right, digits = mnist_halves(folder)
    order = np.random.default_rng(seed).permutation(len(digits))
    paired, labelled, unpaired, _ = np.split(order, np.cumsum([pairs, 2000, 3024]))
    source, target = left[np.r_[paired, labelled]], right[np.r_[paired, unpaired]]
    return paired_tables(source, digits[labelled], target, digits[unpaired[-2000:]], pairs)


def review_tables(folder: Path, product: str = "dvd") -> Tables:
    """English book reviews to German ones of `product`, paired by translated book reviews."""
    corpus, translated = documents(folder, "webis_cls10"), documents(folder, "webis_cls10_pairs")
    parts = dict(list(corpus.groupby(["language", "domain", "split"])))
    english, german = (
        ["".join(f"{word} " * n for word, n in counts.items()) for counts in translated[column]]
        for column in ("counts_en", "counts_de")
    )
    books, scored = parts["en", "books", "train"], parts["de", product, "test"]
    source = np.array([*english, *books["text"]], object)
    target = np.array([*german, *parts["de", product, "train"]["text"], *scored["text"]], object)
    labels, truth = (part["labels"].str[0].to_numpy() for part in (books, scored))
    return paired_tables(source, labels, target, truth, len(translated))


def disease_tables(folder: Path, seed: int = 0) -> Tables:
    """Wang and Yang's task: cardiovascular abstracts against others, then respiratory ones."""
    corpus = ohsumed(folder).sample(frac=1, random_state=seed)
    kind = corpus["labels"].map(lambda codes: "".join(c for c in ("C08", "C14") if c in codes))
    heart, lung, other = (corpus["text"][kind == name].to_numpy() for name in ("C14", "C08", ""))
    labels = np.repeat(["yes", "no"], 200).astype(object)
    target = np.r_[lung[:200], other[200:400], lung[200:400], other[400:600]]
    return {
        "source": table(np.r_[heart[:200], other[:200]], labels),
        "target": table(target, np.r_[labels, np.full(400, None)]),
        "truth": pd.DataFrame({"id": range(400, 800), "label": labels}),
    }


def gaussian_tables(seed: int = 0) -> Tables:
    """Wang and Yang's synthetic task: ten correlated features, hidden in the source among noise.

    They give no generator. The best possible classifier of this one is right 96% of the time.
    """
    rng = np.random.default_rng(seed)
    mixing, direction = rng.normal(size=(14, 10)), rng.normal(size=14)
    mixing /= np.linalg.norm(mixing, axis=0)
    step = np.sign(direction @ mixing) * rng.uniform(0.5, 1, 10)
    step *= ndtri(0.96) / np.linalg.norm(step @ np.linalg.pinv(mixing))
    labels = np.arange(1100) % 2
    rows = rng.normal(size=(1100, 14)) @ mixing + np.where(labels[:, None], step, -step)
    source = rng.permutation(np.c_[rows[:1000], rng.normal(size=(1000, 10))], axis=1)
    return {
        "source": table(source, labels[:1000]),
        "target": table(rows[1000:]),
        "truth": pd.DataFrame({"id": range(100), "label": labels[1000:]}),
    }


def tablet_tables(folder: Path) -> Tables:
    """The first spectrometer's calibration, the second's test spectra, and 30 that both took."""
    data = arrays(folder, "tablet")
    source, target = np.r_[data["Xtrans1"], data["Xcal1"]], np.r_[data["Xtrans2"], data["Xtest2"]]
    return paired_tables(source, data["ycal"], target, data["ytest"], len(data["Xtrans1"]))


def tagged_tables(folder: Path, seed: int = 0) -> Tables:
    """Abstracts' first halves to their second halves, spelt backwards."""
    corpus = ohsumed(folder).sample(7500, random_state=seed)
    first = np.array([text[: len(text) // 2] for text in corpus["text"]], object)
    second = np.array([text[: len(text) // 2 : -1] for text in corpus["text"]], object)
    tags, target = corpus["labels"].str.join("|").to_numpy(), np.r_[second[:1500], second[5500:]]
    return paired_tables(first[:5500], tags[1500:5500], target, tags[5500:], 1500)


TASKS: dict[str, Callable[[Path], Tables]] = {
    "mnist": mnist_tables,
    "reviews-dvd": review_tables,
    "reviews-music": lambda folder: review_tables(folder, "music"),
    "diseases": disease_tables,
    "gaussians": lambda folder: gaussian_tables(),
    "tablets": tablet_tables,
    "ohsumed-tags": tagged_tables,
    "ohsumed": lambda folder: {"abstracts": single_label(ohsumed(folder))},
}


def write_tables(tables: Tables, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in tables.items():
        frame.to_parquet(folder / f"{name}.parquet", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Turn public data sets into dtl's input tables.")
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("out", type=Path, help="each task gets a folder in here")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(TASKS)}")
    arguments = parser.parse_args()
    for name in arguments.names or TASKS:
        if name not in TASKS:
            parser.error(f"there is no task {name!r}")
        try:
            write_tables(TASKS[name](arguments.data), arguments.out / name)
            print(f"Wrote {arguments.out / name}")
        except OSError as error:
            parser.exit(2, f"{name}: {error}\n")


if __name__ == "__main__":
    main()
