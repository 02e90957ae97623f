"""What the workers' fork server does when it starts. Nothing else imports this."""

import gc
from importlib import import_module

gc.disable()  # imports make many objects, and no garbage
for module in (
    "dtl.job.pipeline",
    "dtl.job.cluster.sealed",
    "distributed.http.worker.prometheus",
    "scipy.sparse.csgraph",
):
    import_module(module)
import_module("numba").njit(lambda: None)()  # numba sets itself up in its first call
gc.freeze()  # collections then leave the pages that the workers share untouched
gc.enable()
