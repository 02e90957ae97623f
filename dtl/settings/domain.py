"""What can be set for both domains at once, or for one: `features` or `target.features`."""

from typing import Literal

import stopwordsiso
from pydantic import Field, field_validator

from dtl.settings.stemmers import snowball_stemmer
from dtl.settings.tables import Name, TableSettings

TIES = ("pairs", "pair_on", "parallel", "dictionary")  # of a source to the target


class DomainSettings(TableSettings):
    path: str | None = Field(default=None, description="The table: a file, folder, glob or URL.")
    label_map: dict[str, Name | None] = Field(
        default={}, description="New names for labels: `label_map.santé=health`. Empty is unknown."
    )
    shift: Literal["auto", "population", "instrument"] = Field(
        default="auto",
        description="Why a source's linked columns differ: a real difference, or an artefact.",
    )
    features: int | None = Field(
        default=None, ge=1, description="How many features screening keeps; the method's choice."
    )
    screening: Literal["linear", "rbf"] = Field(
        default="linear", description="The kernel on a feature's values in HSIC screening."
    )
    similarity: Literal["auto", "cosine", "rbf"] = Field(
        default="auto", description="The graph's weights; `auto` is the cosine for text and counts."
    )
    neighbors: int | None = Field(
        default=None, ge=1, le=1000, description="Neighbours of each row; the method's choice."
    )
    search: Literal["auto", "exact", "approximate"] = Field(
        default="auto", description="How neighbours are found; `auto` goes by the number of rows."
    )
    rank: int = Field(default=128, ge=1, le=2048, description="Eigenpairs kept of the graph.")
    alpha: float | None = Field(
        default=None,
        gt=0,
        le=100,
        description="How far the kernel diffuses; held-out pairs decide.",
    )
    stemming: str | None = Field(default=None, description="Stem words of this language: `de`.")
    stop_words: str | None = Field(default=None, description="Drop this language's stop words.")
    min_documents: int = Field(default=2, ge=1, description="Drop words that fewer rows have.")
    max_words: int = Field(
        default=1_000_000, ge=1, le=5_000_000, description="Keep this many words, the commonest."
    )

    @field_validator("stemming")
    @classmethod
    def _has_stemmer(cls, language: str | None) -> str | None:
        if language:
            snowball_stemmer(language.lower())
        return language and language.lower()

    @field_validator("stop_words")
    @classmethod
    def _has_stop_list(cls, language: str | None) -> str | None:
        if language and not stopwordsiso.has_lang(language.lower()):
            raise ValueError(f"give one of {', '.join(sorted(stopwordsiso.langs()))}")
        return language and language.lower()


class SourceSettings(DomainSettings):
    """A source, with its ties. Those of the first stand at the top level of the settings."""

    pairs: str | None = None
    pair_on: Name | None = None
    parallel: tuple[str, str] | None = None
    dictionary: str | None = None

    @property
    def is_paired(self) -> bool:
        return bool(self.pairs or self.pair_on or self.parallel)
