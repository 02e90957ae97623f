"""What can be set for both domains at once, or for one: `features` or `target.features`."""

from typing import Literal

import stopwordsiso
from pydantic import Field, field_validator

from dtl.settings.stemmers import snowball_stemmer
from dtl.settings.tables import Name, TableSettings

TIES = ("pairs", "pair_on", "parallel", "dictionary")  # settings that tie a source to the target


class DomainSettings(TableSettings):
    path: str | None = None
    """The table: a file, folder, glob or URL."""
    label_map: dict[str, Name | None] = Field(default={})
    """New names for labels, as in `label_map.santé=health`. An empty name means unknown."""
    shift: Literal["auto", "population", "instrument"] = "auto"
    """Why a source's linked columns differ: a real difference, or an artefact of measurement."""
    features: int | None = Field(default=None, ge=1)
    """How many features screening keeps. By default the method chooses."""
    screening: Literal["linear", "rbf"] = "linear"
    """The kernel on a feature's values in HSIC screening."""
    similarity: Literal["auto", "cosine", "rbf"] = "auto"
    """The graph's weights; `auto` is the cosine for text and counts."""
    neighbors: int | None = Field(default=None, ge=1, le=1000)
    """The number of neighbours of each row. By default the method chooses."""
    search: Literal["auto", "exact", "approximate"] = "auto"
    """How neighbours are found; `auto` goes by the number of rows."""
    rank: int = Field(default=128, ge=1, le=2048)
    """How many eigenpairs of the graph are kept."""
    alpha: float | None = Field(default=None, gt=0, le=100)
    """How far the kernel diffuses. By default it is chosen on held-out pairs."""
    stemming: str | None = None
    """The language whose stemmer is applied to the words, such as `de`."""
    stop_words: str | None = None
    """Drop this language's stop words."""
    min_documents: int = Field(default=2, ge=1)
    """Words that occur in fewer rows than this are dropped."""
    max_words: int = Field(default=1_000_000, ge=1, le=5_000_000)
    """Only this many of the commonest words are kept."""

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
    """One source's settings, with those that tie it to the target (`TIES`).

    The first source's ties are given at the top level of the settings instead.
    """

    pairs: str | None = None
    pair_on: Name | None = None
    parallel: tuple[str, str] | None = None
    dictionary: str | None = None

    @property
    def is_paired(self) -> bool:
        return bool(self.pairs or self.pair_on or self.parallel)
