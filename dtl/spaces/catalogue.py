"""The spaces that are tried. Each function fits one to a table, or says that it does not suit."""

from dtl.spaces import documents, numbers, parts

# The first that suits a table is its usual space.
SPACES = (
    parts.beside_short_text,
    documents.words,
    documents.character_grams,
    documents.embeddings,
    numbers.as_given,
    numbers.standardised,
    numbers.unit_length,
    numbers.log_counts,
)

# A table's graph is built in the first of these that it has, unless labels choose another.
FOR_NEIGHBOURS = (parts.BESIDE_TEXT, "character n-grams", "log counts", "standardised")
