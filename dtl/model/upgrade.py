"""Converting records of earlier model formats to the current one. Their scores do not change."""

from collections.abc import Sequence

import numpy as np

from dtl.spaces.codebook import FEATURES, GRAMS
from dtl.spaces.extremes import Range
from dtl.store.records import Block


def _from_format_1(head: Block, scorers: Sequence[Block]) -> list[Block]:
    added: Block = {
        "task": "classes",
        "units": {},
        "more_text": [],
        "ordinary": Range.unlimited(len(head["encoder"]["numbers"]))._asdict(),
        "text_encoder": None,
        "novelty": None,
        "cutoffs": np.zeros(0),
        "threshold": None,
    }

    def scorer(record: Block) -> Block:
        reads = GRAMS if record["preparation"]["grams"] else FEATURES
        return {**record, "preparation": {**record["preparation"], "reads": reads, "beside": 0}}

    return [{**head, **added}, *map(scorer, scorers)]


def _from_format_2(head: Block, scorers: Sequence[Block]) -> list[Block]:
    def with_space(record: Block) -> Block:
        space = {**record["preparation"], "logged": False, "on_sphere": False}
        return {**record, "preparation": space}

    def scorer(record: Block) -> Block:
        own = with_space(record)
        predictor = {
            **own,
            "axes": None,
            "kind": "linear" if own["landmarks"] is None else "kernel",
        }
        return {**own, "predictor": predictor, "scale": np.ones(len(own["bias"]))}

    encoder, novelty = head["text_encoder"], head["novelty"]
    added: Block = {
        "plain_letters": False,
        "text_encoder": encoder and {**encoder, "prompt": None, "bounded": False},
        "novelty": novelty and with_space(novelty),
        "scripts": None,
        "profile": None,
        "importance": None,
        "scorers": len(scorers),
        "batches": [],
    }
    return [{**head, **added}, *map(scorer, scorers)]


def _from_format_3(head: Block, rest: Sequence[Block]) -> list[Block]:
    """Return the records in format 4.

    Format 3 scored a blank row as any other, compressed no column, and had no pattern. A number's
    intervals all had one width.
    """

    def with_knees(record: Block) -> Block:
        """Return the record with no knees in its space: a scorer's own, or a head's novelty's."""
        if "preparation" in record:
            return {**record, "preparation": {**record["preparation"], "knees": None}}
        return {**record, "novelty": record["novelty"] and with_knees(record["novelty"])}

    def with_pattern(record: Block) -> Block:
        if "profile" not in record:  # a scorer
            return record
        none = dict.fromkeys(("counts", "totals", "squares"), np.zeros(0))
        profile = record["profile"] and {**record["profile"], "tails": none, "surprises": none}
        cutoffs = np.r_[record["cutoffs"], 0] if head["task"] == "number" else record["cutoffs"]
        return {**record, "profile": profile, "pattern": None, "cutoffs": cutoffs}

    head = {**head, "evidence": "null", "labels": None, "blank": "none"}
    return [with_pattern(with_knees(each)) for each in (head, *rest)]


def upgraded(version: int, records: Sequence[Block]) -> list[Block]:
    for upgrade in (_from_format_1, _from_format_2, _from_format_3)[version - 1 :]:
        records = upgrade(records[0], records[1:])
    return list(records)
