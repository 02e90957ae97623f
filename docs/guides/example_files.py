"""Write the files that a guide reads into the current folder.

    python example_files.py language  # or: sites, cells, instrument, embeddings, signals, shipping

The sites' patients are scikit-learn's breast cancer table. All else is made up.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

Rng = np.random.Generator

WORDS = {
    "billing": "invoice:Rechnung refund:Erstattung price:Preis fee:Gebühr payment:Zahlung",
    "delivery": "parcel:Paket late:verspätet driver:Fahrer street:Straße box:Karton",
    "login": "key:Schlüssel locked:gesperrt user:Benutzer screen:Bildschirm access:Zugang",
    "": "please:bitte today:heute my:mein not:nicht help:Hilfe again:wieder and:und why:warum",
}
MARKERS = {
    "T cell": {"CD3E": "CD3", "IL7R": "CD127", "CD27": "CD27"},
    "B cell": {"MS4A1": "CD20", "CR2": "CD21", "IGHM": "IgM"},
    "monocyte": {"ITGAM": "CD11b", "ITGAX": "CD11c", "FCGR1A": "CD64"},
    "NK cell": {"NCAM1": "CD56", "FCGR3A": "CD16", "NCR1": "CD335"},
}


def _save(name: str, table: pd.DataFrame) -> None:
    table.rename_axis("id").to_csv(name)


def _ticket(rng: Rng, topic: str) -> list[str]:
    """Return one ticket in English and in German: filler, its topic's words, and a stray one."""
    kinds = [""] * 5 + [topic] * 4 + [rng.choice(list(WORDS))]
    words = [rng.choice(WORDS[kind].split()).split(":") for kind in rng.permutation(kinds)]
    return [" ".join(side) for side in zip(*words, strict=True)]


def language(rng: Rng) -> None:
    topics = rng.choice([topic for topic in WORDS if topic], 900)
    rows = pd.DataFrame([_ticket(rng, topic) for topic in topics], columns=["en", "de"])
    rows["label"] = topics
    english, german, corpus = rows[:300], rows[300:600], rows[600:]
    _save("english.csv", english[["label"]].assign(text=english["en"]))
    _save("german.csv", german["de"].to_frame("text"))
    _save("checked.csv", german[["label"]][:100])
    for side in ("en", "de"):
        Path(f"corpus.{side}.txt").write_text("\n".join(corpus[side]), "utf-8")
    entries = [entry.split(":") for entry in " ".join(WORDS.values()).split()]
    pd.DataFrame(entries[::2], columns=["source_feature", "target_feature"]).to_csv(
        "words.csv", index=False
    )


def sites(rng: Rng) -> None:
    data = load_breast_cancer(as_frame=True)
    rows = data.data.filter(regex="mean|worst").assign(label=data.target_names[data.target])
    rows = rows.sample(frac=1, random_state=rng)
    north, east, west, south = rows[:200], rows[200:300], rows[300:370], rows[370:]
    theirs = south.drop(columns=["label", "worst area", "mean symmetry"])
    theirs["roughness"] = theirs.pop("mean texture") / 255
    _save("north.csv", north)
    _save(
        "east.csv", east.filter(regex="mean|label").assign(label=east["label"].str[0].str.upper())
    )
    _save("west.csv", west.assign(label=rng.permutation(west["label"])))
    _save("south.csv", theirs)
    _save("checked.csv", south[["label"]][:100])


def cells(rng: Rng) -> None:
    import anndata

    genes = {gene: protein for own in MARKERS.values() for gene, protein in own.items()}
    kinds = rng.choice(list(MARKERS), 800, p=[0.4, 0.2, 0.25, 0.15])
    marked = np.array([[gene in MARKERS[kind] for gene in genes] for kind in kinds])
    obs = pd.DataFrame({"cell_type": kinds}, index=[f"cell{i}" for i in range(len(kinds))])
    rna = rng.poisson(np.c_[0.4 + 2.5 * marked, np.ones((len(kinds), 50))][:400])
    protein = rng.poisson((20 + 60 * marked[400:]) * rng.lognormal(0, 0.4, marked[400:].shape))
    names = pd.DataFrame(index=[*genes, *(f"gene{i}" for i in range(50))])
    anndata.AnnData(rna, obs=obs[:400], var=names).write_h5ad("rna.h5ad")
    proteins = pd.DataFrame(index=list(genes.values()))
    anndata.AnnData(protein, obs=obs[400:][[]], var=proteins).write_h5ad("protein.h5ad")
    pd.DataFrame(genes.items(), columns=["source_feature", "target_feature"]).to_csv(
        "genes.csv", index=False
    )
    _save("checked.csv", obs[400:500].rename(columns={"cell_type": "label"}))


def instrument(rng: Rng) -> None:
    amounts = rng.normal([12, 30, 8], [1.5, 4, 2], (250, 3))  # the first is wanted

    def spectra(n_channels: int, width: float, unit: str) -> pd.DataFrame:
        places = np.linspace(0, 1, n_channels)
        bands = np.exp(-np.square((places - np.c_[[0.35, 0.5, 0.7]]) / width))
        return pd.DataFrame(rng.normal(amounts @ bands, 0.3)).add_prefix(unit)

    old, new = spectra(60, 0.12, "nm"), spectra(45, 0.16, "channel")
    assays = pd.DataFrame({"label": amounts[:, 0].round(2)})
    _save("old.csv", assays[30:150].join(old[:150], how="right"))
    _save("new.csv", pd.concat([new[:30], new[150:]]))
    _save("checked.csv", assays[150:190])
    pd.DataFrame({"source_id": range(30), "target_id": range(30)}).to_csv(
        "standards.csv", index=False
    )


def embeddings(rng: Rng) -> None:
    """Thirty intents, of which some are close. Each model turns and blurs them in its own way."""
    meanings = rng.normal(size=(30, 24)) * np.geomspace(1, 0.4, 24)

    def embedded(width: int) -> pd.DataFrame:
        intents, turn = rng.integers(30, size=900), np.linalg.qr(rng.normal(size=(width, 24)))[0]
        vectors = rng.normal(rng.normal(meanings[intents], 0.3) @ turn.T, 0.05)
        labels = [f"intent {each}" for each in intents]
        return pd.DataFrame({"id": range(900), "label": labels, "vector": list(vectors)})

    old, new = embedded(48), embedded(64)
    old.to_parquet("old.parquet")
    new.drop(columns="label").to_parquet("new.parquet")
    _save("checked.csv", new[["label"]][:100])


def signals(rng: Rng) -> None:
    pitches, seconds = {"sound": 20, "loose": 45, "worn": 90}, np.arange(300 * 256) / 256

    def recording(gain: float) -> pd.DataFrame:
        states = pd.Series(np.repeat(rng.permutation([*pitches] * 5), 20 * 256))
        hum = 0.4 * np.sin(2 * np.pi * states.map(pitches) * seconds)
        vibration = (gain * rng.normal(hum)).round(3)
        return pd.DataFrame({"seconds": seconds, "vibration": vibration, "label": states})

    first, second = recording(1), recording(2)
    first.to_csv("first.csv", index=False)
    second.drop(columns="label").to_csv("second.csv", index=False)
    _save("checked.csv", second[["label"]][::256].reset_index(drop=True)[::3])


def shipping(rng: Rng) -> None:
    columns = ["age", "visits", "basket", "distance", "calls", "tenure"]
    rows = pd.DataFrame(rng.normal(size=(3000, 6)), columns=columns).round(3)
    buys = rng.logistic(size=3000) < 2 * (rows["visits"] + rows["basket"]) - 5
    _save("old_shop.csv", rows.assign(label=np.where(buys, "buys", "looks"))[:1500])
    _save("new_shop.csv", rows[1500:])


GUIDES = {
    write.__name__: write
    for write in (language, sites, cells, instrument, embeddings, signals, shipping)
}


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in GUIDES:
        sys.exit(__doc__)
    GUIDES[sys.argv[1]](np.random.default_rng(0))
