"""Undoes the renumbering of `y` that `cross_val_predict` does when it asks for probabilities.

It does not renumber the source's labels, and the new numbers look just like classes. So the only
way to detect it is to inspect the call stack.
"""

import inspect
from typing import Any

import numpy as np

from dtl.errors import InputError


def _callers_variables(function: str) -> dict[str, Any]:
    """Return the local variables of scikit-learn's `function` on the call stack, or else {}."""
    frame = inspect.currentframe()
    while frame:
        in_scikit_learn = frame.f_globals.get("__name__", "").startswith("sklearn.")
        if in_scikit_learn and frame.f_code.co_name == function:
            return frame.f_locals
        frame = frame.f_back
    return {}


def as_given(y: Any, classes: np.ndarray) -> Any:
    """Return the target's labels as the user gave them, or refuse where that cannot be done."""
    if y is None or _callers_variables("_fit_and_predict").get("method", "predict") == "predict":
        return y
    numbering = _callers_variables("cross_val_predict").get("le")
    if numbering is not None and numbering.classes_.tolist() == classes.tolist():
        return classes[np.asarray(y)]
    raise InputError(
        "For probabilities, cross_val_predict numbers the values of y anew, and not the source's. "
        "dtl can undo that only without n_jobs, and if y has every class of the source and no "
        "unknown label. Otherwise, use cross_validate with return_estimator=True and "
        "return_indices=True, and call each fold's predict_proba."
    )
