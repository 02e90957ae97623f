"""What the summary says of each bridge: its test, and what it added."""

from collections.abc import Callable
from typing import Any

from dtl.bridges.bridge import Bridge
from dtl.bridges.trial import Trial
from dtl.learners.candidates import Blend
from dtl.numerics.arrays import FloatArray

Quality = Callable[[FloatArray], float]  # of held-out scores on the trial's evidence


def _weight(trial: Trial, bridge: Bridge) -> float:
    """A candidate that rests on several bridges is shared among them."""
    owners = trial.candidates.values()
    own = trial.candidates.get(bridge.name, ())
    return sum(w / sum(c in each for each in owners) for c, w in trial.blend.members if c in own)


def _added(trial: Trial, bridge: Bridge, quality: Quality) -> float | None:
    """Return by how much the held-out quality falls without it, if anything else is left."""
    own = trial.candidates.get(bridge.name, ())
    others = [each for each in trial.blend.candidates if each not in own]
    if trial.evidence is None or not 0 < len(others) < len(trial.blend.candidates):
        return None
    return quality(trial.blend.held_out) - quality(Blend.of(others, trial.evidence).held_out)


def contributions(trial: Trial, quality: Quality) -> list[dict[str, Any]]:
    found = []
    for bridge in trial.found:
        facts: dict[str, Any] = {"name": bridge.name, "passed": bool(bridge.passed)}
        if bridge.test:
            facts |= {"p_value": bridge.test.p_value, **bridge.test.facts}
        if bridge.baseline:
            facts["rows"] = len(trial.problem.target.labels.rows)
        found.append(
            facts | {"weight": _weight(trial, bridge), "added": _added(trial, bridge, quality)}
        )
    return found


def dictionary_use(trial: Trial) -> dict[str, int] | None:
    if (dictionary := trial.problem.dictionary) is None:
        return None
    used = max(each.entries_used for each in trial.found)
    return {"entries": len(dictionary.entries), "used": min(used, len(dictionary.entries))}
