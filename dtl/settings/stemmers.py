"""Snowball's stemmers, which not every installation has."""

from collections.abc import Callable

from dtl.errors import InputError


def snowball_stemmer(language: str) -> Callable[[str], str]:
    """Return the function that stems a word of this language."""
    try:
        import Stemmer
    except ImportError:
        raise InputError(
            "stemming needs PyStemmer, here and on every worker: pip install PyStemmer"
        ) from None
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer(language).stemWord
    except KeyError:
        known = ", ".join(Stemmer.algorithms())
        raise InputError(f"give one of {known}, or its two-letter code") from None
    return stem
