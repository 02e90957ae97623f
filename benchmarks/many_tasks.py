"""Tasks of every kind, from the public data. None was chosen for how dtl does on it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import dtl
from jobs import public_data

Rng = np.random.Generator
documents, arrays = cache(public_data.documents), cache(public_data.arrays)
MOST_ROWS = 1200  # of a table

# Proteins whose gene has another name. The others are linked to the gene of their own name.
GENE_OF = {"CD3": "CD3E", "CD8a": "CD8A", "CD16": "FCGR3A", "CD56": "NCAM1", "CD127": "IL7R"}
GENE_OF |= {"CD11b": "ITGAM", "CD11c": "ITGAX", "CD21": "CR2", "CD25": "IL2RA", "CD95": "FAS"}
GENE_OF |= {"CD197": "CCR7", "CD279": "PDCD1", "CD319": "SLAMF7", "IgD": "IGHD", "IgM": "IGHM"}
# These columns say how the rows were recorded, or would give the trait away.
NO_FEATURES = ["session", "trial", "step", "faulty_end", "bearing", "load", "relationship"]


class Task(NamedTuple):
    """Each side is a frame. One with only the column `text` is a corpus."""

    source: pd.DataFrame
    labels: np.ndarray
    target: pd.DataFrame
    truth: np.ndarray
    shown: np.ndarray  # marks the target rows whose label is given
    parallel: Any = None
    dictionary: Any = None
    asked: int = 0  # how many of the rows that a first fit asks for are then labelled

    @classmethod
    def of(cls, source: pd.DataFrame, target: pd.DataFrame, shown: int = 0) -> "Task":
        """Both have a column `label`. The first `shown` target rows of each class keep theirs."""
        marks = (target.groupby("label").cumcount() < shown).to_numpy()
        sides = [(t.drop(columns="label"), t["label"].to_numpy(str)) for t in (source, target)]
        return cls(*sides[0], *sides[1], marks)

    def fit(self, encoder: str | None = None) -> Any:
        return dtl.TransferClassifier(encoder=encoder).fit(
            self.target,
            np.where(self.shown, self.truth, None),
            source=dtl.Domain(self.source, self.labels),
            parallel=self.parallel,
            dictionary=self.dictionary,
        )

    def accuracy(self, said: np.ndarray) -> float:
        return float(np.mean((said == self.truth)[~self.shown]))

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


def blood(folder: Path, rng: Rng) -> Task:
    data = arrays(folder, "teaseq")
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
    return Task.of(source.iloc[order[: len(order) // 2]], target.iloc[order[len(order) // 2 :]])


def tweets(folder: Path, rng: Rng, languages: tuple[str, str], shown: int = 0) -> Task:
    tables = (_shuffled(_texts(folder, "afrisenti", each), rng)[:MOST_ROWS] for each in languages)
    return Task.of(*tables, shown)


def _apart(source: pd.DataFrame, target: pd.DataFrame, rng: Rng, pairs: int, shown: int) -> Task:
    """Both show the same things. Each is dealt to the pairs, to the source or to the target."""
    paired, rest = np.split(rng.permutation(len(source)), [pairs])
    ours, theirs = (each[:MOST_ROWS] for each in np.array_split(rest, 2))
    halves = tuple(each.iloc[paired].drop(columns="label") for each in (source, target))
    task = Task.of(source.iloc[ours], target.iloc[theirs], shown)
    return task._replace(parallel=halves if pairs else None)


def translated(folder: Path, rng: Rng, corpus: str, languages: tuple[str, str]) -> Task:
    return _apart(*(_texts(folder, corpus, each) for each in languages), rng, 200, 0)


def _frame(X: np.ndarray, y: np.ndarray, prefix: str) -> pd.DataFrame:
    return pd.DataFrame(X.astype("f4")).add_prefix(prefix).assign(label=y)


def views(
    folder: Path, rng: Rng, name: str, keys: tuple[str, str], pairs: int = 0, shown: int = 0
) -> Task:
    data = arrays(folder, name)
    return _apart(*(_frame(data[key], data["y"], key) for key in keys), rng, pairs, shown)


def sensors(folder: Path, rng: Rng, batches: tuple[int, int], shown: int = 0) -> Task:
    readings = _shuffled(pd.read_parquet(folder / "gas.parquet"), rng)
    by_batch = readings.drop(columns="ppm").rename(columns={"gas": "label"}).groupby("batch")
    source, target = (by_batch.get_group(k).drop(columns="batch")[:MOST_ROWS] for k in batches)
    return Task.of(source, target[target["label"].isin(source["label"])], shown)


def split(folder: Path, rng: Rng, name: str, label: str, trait: str, sides: list[Any]) -> Task:
    """The source and the target are the rows with each of two values of a `trait`."""
    rows = _shuffled(pd.read_parquet(folder / f"{name}.parquet"), rng)
    rows = rows.rename(columns={label: "label"}).drop(columns=NO_FEATURES, errors="ignore")
    by_trait = rows.drop(columns=trait).groupby(rows[trait], observed=True)
    return Task.of(*(by_trait.get_group(each)[:MOST_ROWS] for each in sides))


def in_rounds(folder: Path, rng: Rng, build: Callable[[Path, Rng], Task]) -> Task:
    return build(folder, rng)._replace(asked=10)


def software(folder: Path, rng: Rng, projects: tuple[str, str], shown: int = 0) -> Task:
    modules = _shuffled(pd.read_parquet(folder / "defects.parquet"), rng)
    by_project = modules.drop(columns=["id", "family"]).groupby("project")
    tables = (by_project.get_group(each).drop(columns="project") for each in projects)
    return Task.of(*(each.dropna(axis=1, how="all") for each in tables), shown)


def cameras(folder: Path, rng: Rng, origins: tuple[str, str]) -> Task:
    data = arrays(folder, "office_caltech")
    tables = (_frame(data[f"X_{each}"], data[f"y_{each}"], "unit ") for each in origins)
    return Task.of(*(_shuffled(each, rng) for each in tables))


def genes(folder: Path, rng: Rng, name: str, studies: tuple[str, str], label: str) -> Task:
    data, tables = arrays(folder, name), []
    for study in studies:
        names = pd.Index(data.get(f"{study}_genes", data.get("genes"))).str.upper()
        table = pd.DataFrame(data[study].astype("f4"), columns=names).loc[:, ~names.duplicated()]
        tables.append(_shuffled(table.assign(label=data[f"{study}_{label}"]), rng)[:MOST_ROWS])
    source, target = tables
    return Task.of(source, target[target["label"].isin(source["label"])])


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
    data = arrays(folder, "office_caltech")
    source, target = (
        _shuffled(pd.DataFrame(data[f"X_{k}"]).add_prefix(k).assign(label=data[f"y_{k}"]), rng)
        for k in ("surf_caltech10", "google_amazon")
    )
    return Task.of(source.groupby("label").head(20), target, shown=3)


NUSAX, SIB, XSID = "nusax_senti", "sib200", "xsid"
INTENTS, STORIES = "banking77_vectors", "masakhanews_vectors"
GESTURES, LOANS = ("myo", "label", "subject"), ("tables/credit_data", "Status", "Home")
Build = Callable[[Path, Rng], Task]


def _with(build: Callable[..., Task], *arguments: Any, **options: Any) -> Build:
    return lambda folder, rng: build(folder, rng, *arguments, **options)


FAMILIES: dict[str, dict[str, Build]] = {
    "Languages, with no pairs": {
        "News, English to Pidgin": _with(news, "pcm"),
        "News, English to French": _with(news, "fra"),
        "News, English to Swahili, a corpus": news_with_corpus,
        "Indonesian to Minangkabau": _with(other_texts, NUSAX, ("indonesian", "minangkabau")),
        "Indonesian to Toba Batak, a lexicon": with_lexicon,
        "Topics, Spanish to Italian": _with(other_texts, SIB, ("spa_Latn", "ita_Latn")),
        "Topics, English to Japanese": _with(other_texts, SIB, ("eng_Latn", "jpn_Jpan")),
        "Commands, German to Dutch": _with(other_texts, XSID, ("de", "nl")),
        "Tweets, Moroccan to Algerian": _with(tweets, ("ary", "arq")),
    },
    "Pairs": {
        "Intents, Arabic to Moroccan": dialect,
        "Topics, English to Hindi": _with(translated, SIB, ("eng_Latn", "hin_Deva")),
        "Commands, English to Turkish": _with(translated, XSID, ("en", "tr")),
        "English to Buginese": _with(translated, NUSAX, ("english", "buginese")),
        "Scenes": _with(views, "scene15", ("view20", "view59"), pairs=300),
        "Leaves": _with(views, "leaves100", ("margin", "texture"), pairs=400),
        "Birds, pictures to words": _with(views, "cub10", ("image", "text"), pairs=100),
        "Cells, RNA to chromatin": _with(views, "snareseq", ("X_rna", "X_atac"), pairs=20),
    },
    "A few target labels": {
        "Heart, Cleveland to Hungary": _with(hospitals, "hungarian", shown=10),
        "News, English to Swahili": _with(news, "swa", shown=10),
        "Tweets, Hausa to Igbo": _with(tweets, ("hau", "ibo"), shown=30),
        "Intents, English to Arabic": few_intents,
        "Office pictures, other features": pictures,
        "Gases, batch 2 to 9": _with(sensors, (2, 9), shown=5),
        "Defects, another schema": _with(software, ("ant-1.7", "equinox"), shown=10),
    },
    "Ten labels, asked for in a round": {
        "Gases, batch 4 to 6": _with(in_rounds, _with(sensors, (4, 6))),
        "Gestures, wearer 3 to 9": _with(in_rounds, _with(split, *GESTURES, ["Male3", "Male9"])),
        "Loans, owners to tenants": _with(in_rounds, _with(split, *LOANS, ["owner", "rent"])),
        "Commands, German to Italian": _with(in_rounds, _with(other_texts, XSID, ("de", "it"))),
        "Defects, Ant to Xalan": _with(in_rounds, _with(software, ("ant-1.7", "xalan-2.6"))),
    },
    "Other populations": {
        "Loans, owners to lodgers": _with(split, *LOANS, ["owner", "parents"]),
        "Incomes, men to women": _with(split, "adult", "income", "sex", ["Male", "Female"]),
        "Churn, to international plans": _with(
            split, "tables/mlc_churn", "churn", "international_plan", ["no", "yes"]
        ),
        "Cuts of diamonds, colour E to J": _with(
            split, "tables/diamonds", "cut", "color", ["E", "J"]
        ),
    },
    "Other instruments": {
        "Gases, batch 1 to 2": _with(sensors, (1, 2)),
        "Gases, batch 3 to 5": _with(sensors, (3, 5)),
        "Gases, batch 6 to 8": _with(sensors, (6, 8)),
        "Gestures, wearer 4 to 5": _with(split, *GESTURES, ["Male4", "Male5"]),
        "Bearings, another sensor": _with(split, "cwru", "label", "sensor", ["DE", "FE"]),
        "Office pictures, shop to webcam": _with(cameras, ("google_amazon", "google_webcam")),
    },
    "Other schemas and projects": {
        "Heart, Cleveland to Long Beach": _with(hospitals, "va"),
        "Census, partly shared columns": census,
        "Defects, Xalan to POI": _with(software, ("xalan-2.6", "poi-3.0")),
        "Defects, JDT to Equinox": _with(software, ("jdt", "equinox")),
    },
    "Cells": {
        "Blood, genes to proteins": blood,
        "Pancreas, mouse to human": _with(genes, "baron", ("mouse", "human"), "type"),
        "Islets, two studies": _with(genes, "islets", ("xin", "wang"), "type"),
        "Mixtures, two protocols": _with(genes, "rnamix", ("sortseq", "celseq2"), "mix"),
    },
    "Two embedding models": {
        "Intents, no pairs": _with(views, INTENTS, ("e5", "para")),
        "Intents, 30 pairs": _with(views, INTENTS, ("para", "minilm"), pairs=30),
        "News, no pairs": _with(views, STORIES, ("e5", "minilm")),
        "News, 2 labels a class": _with(views, STORIES, ("minilm", "e5"), shown=2),
    },
}
