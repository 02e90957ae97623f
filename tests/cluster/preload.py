"""What the tests' fork server does once, and each process would otherwise do for itself."""

from importlib import import_module

from distributed.versions import get_versions

from dtl.job.versions import versions
from dtl.store.fingerprints import code_fingerprint

for command in ("cli", "job.control", "job.detached", "job.predict", "job.run", "job.screen"):
    import_module(f"dtl.{command}")
for module in ("dask_ml.wrappers", "distributed.http.scheduler.prometheus", "pytest", "s3fs"):
    import_module(module)
for remembered in (get_versions, versions, code_fingerprint):
    remembered()
