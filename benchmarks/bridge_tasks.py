"""Tasks with other bridges than pairs, from the public data."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jobs import public_data

Rng = np.random.Generator
documents = cache(public_data.documents)

# Proteins whose gene has another name. The others are linked to the gene of their own name.
GENE_OF = {"CD3": "CD3E", "CD8a": "CD8A", "CD16": "FCGR3A", "CD56": "NCAM1", "CD127": "IL7R"}
GENE_OF |= {"CD11b": "ITGAM", "CD11c": "ITGAX", "CD21": "CR2", "CD25": "IL2RA", "CD95": "FAS"}
GENE_OF |= {"CD197": "CCR7", "CD279": "PDCD1", "CD319": "SLAMF7", "IgD": "IGHD", "IgM": "IGHM"}


class Task(NamedTuple):
    """Each side is a frame. One with only the column `text` is a corpus."""

    source: pd.DataFrame
    labels: np.ndarray
    target: pd.DataFrame
    truth: np.ndarray
    shown: np.ndarray  # marks the target rows whose label is given
    parallel: Any = None
    dictionary: Any = None

    @classmethod
    def of(cls, source: pd.DataFrame, target: pd.DataFrame, shown: int = 0) -> "Task":
        """Both have a column `label`. The first `shown` target rows of each class keep theirs."""
        marks = (target.groupby("label").cumcount() < shown).to_numpy()
        sides = [(t.drop(columns="label"), t["label"].to_numpy(str)) for t in (source, target)]
        return cls(*sides[0], *sides[1], marks)

    def without(self, rows: np.ndarray) -> "Task":
        return self._replace(
            target=self.target[~rows], truth=self.truth[~rows], shown=self.shown[~rows]
        )


def _shuffled(table: pd.DataFrame, rng: Rng) -> pd.DataFrame:
    return table.iloc[rng.permutation(len(table))]


def hospitals(folder: Path, rng: Rng, site: str, shown: int = 0) -> Task:
    """The target lacks three columns, and has renamed three, two of them in other units."""
    patients = _shuffled(pd.read_parquet(folder / "heart.parquet"), rng)
    patients["label"] = patients.pop("num") > 0
    by_site = {name: rows.drop(columns="site") for name, rows in patients.groupby("site")}
    target = by_site[site].drop(columns=["ca", "thal", "slope"])
    target["cholesterol"] = target.pop("chol").replace(0, np.nan) / 38.67
    target["pressure"], target["pulse"] = target.pop("trestbps") / 7.5, target.pop("thalach")
    return Task.of(by_site["cleveland"], target, shown)


def census(folder: Path, rng: Rng) -> Task:
    people = _shuffled(pd.read_parquet(folder / "adult.parquet"), rng)
    people = people.drop(columns=["fnlwgt", "education"]).rename(columns={"income": "label"})
    target = people[2000:4000].drop(columns=["occupation", "country"])
    target["minutes"], target["gain"] = 60 * target.pop("hours"), 0.9 * target.pop("capital_gain")
    return Task.of(people[:2000].drop(columns="relationship"), target)


def cells(folder: Path, rng: Rng) -> Task:
    data = public_data.arrays(folder, "teaseq")
    rna = pd.DataFrame(data["rna"].astype("f4"), columns=data["genes"])
    links = {GENE_OF.get(name, name): name for name in data["proteins"].tolist()}
    links = {gene: protein for gene, protein in links.items() if gene in rna}
    kept = np.log1p(rna).var().nlargest(2000).index.union(list(links))
    proteins = pd.DataFrame(data["adt_query"], columns=data["proteins"]).add_prefix("anti-")
    target = _shuffled(proteins.assign(label=data["y_query"]), rng)[:1500]
    dictionary = [(gene, f"anti-{protein}") for gene, protein in links.items()]
    return Task.of(rna[kept].assign(label=data["y"]), target)._replace(dictionary=dictionary)


def _texts(folder: Path, corpus: str, language: str) -> pd.DataFrame:
    rows = documents(folder, corpus)
    rows = rows[rows["language"] == language]
    if "parallel_id" in rows:
        rows = rows.sort_values("parallel_id", kind="stable")
    text = rows["title"] + ". " + rows["text"] if "title" in rows else rows["text"]
    return pd.DataFrame({"text": text, "label": rows["labels"].str[0]})


def news(folder: Path, rng: Rng, language: str, shown: int = 0) -> Task:
    english, other = (_shuffled(_texts(folder, "masakhanews", k), rng) for k in ("eng", language))
    return Task.of(english, other[other["label"].isin(english["label"])], shown)


def news_with_corpus(folder: Path, rng: Rng) -> Task:
    lines = documents(folder, "mafand").query("language == 'swa'")
    halves = tuple(lines[side].to_frame("text") for side in ("english", "text"))
    return news(folder, rng, "swa")._replace(parallel=halves)


def other_texts(folder: Path, rng: Rng, corpus: str, languages: tuple[str, str]) -> Task:
    """The corpus is parallel, so the two sides take different texts of it."""
    source, target = (_texts(folder, corpus, each) for each in languages)
    order = rng.permutation(len(source))
    return Task.of(source.iloc[order[:600]], target.iloc[order[600:]])


def with_lexicon(folder: Path, rng: Rng) -> Task:
    words = documents(folder, "nusax_lexicon").query("language == 'toba_batak'")
    task = other_texts(folder, rng, "nusax_senti", ("indonesian", "toba_batak"))
    return task._replace(dictionary=list(zip(words["indonesian"], words["word"], strict=True)))


def dialect(folder: Path, rng: Rng) -> Task:
    source, target = (_texts(folder, "banking77", each) for each in ("msa", "moroccan"))
    paired, known, rest = np.split(rng.permutation(len(target)), [500, 2500])
    halves = source.iloc[paired][["text"]], target.iloc[paired][["text"]]
    return Task.of(source.iloc[known], target.iloc[rest])._replace(parallel=halves)


def few_intents(folder: Path, rng: Rng) -> Task:
    source, target = (_shuffled(_texts(folder, "banking77", k), rng) for k in ("english", "msa"))
    return Task.of(source[:2000], target[:1500], shown=5)


def pictures(folder: Path, rng: Rng) -> Task:
    data = public_data.arrays(folder, "office_caltech")
    source, target = (
        _shuffled(pd.DataFrame(data[f"X_{k}"]).add_prefix(k).assign(label=data[f"y_{k}"]), rng)
        for k in ("surf_caltech10", "google_amazon")
    )
    return Task.of(source.groupby("label").head(20), target, shown=3)


TASKS: dict[str, Callable[[Path, Rng], Task]] = {
    "Heart, Cleveland to Long Beach": partial(hospitals, site="va"),
    "The same to Hungary, 10 labels a class": partial(hospitals, site="hungarian", shown=10),
    "Census, partly shared columns": census,
    "Blood cells, genes linked to proteins": cells,
    "English to Pidgin news": partial(news, language="pcm"),
    "Indonesian to Minangkabau": partial(
        other_texts, corpus="nusax_senti", languages=("indonesian", "minangkabau")
    ),
    "Indonesian to Toba Batak, a lexicon": with_lexicon,
    "English to Swahili news, a corpus": news_with_corpus,
    "The same, 10 labels a class": partial(news, language="swa", shown=10),
    "77 intents, Arabic to Moroccan, a corpus": dialect,
    "The same, English to Arabic, 5 labels a class": few_intents,
    "Office pictures, 3 labels a class": pictures,
    "English to Japanese, nothing": partial(
        other_texts, corpus="sib200", languages=("eng_Latn", "jpn_Jpan")
    ),
}
