"""What the tests' fork server does once, and each process would otherwise do for itself."""

from importlib import import_module

import dask
from distributed.versions import get_versions

from dtl.report import page
from dtl.store.fingerprints import code_fingerprint
from dtl.versions import versions

import_module("dtl.cli")
for command in ("folder.control", "cluster.detached", "commands.predict", "commands.screen", "run"):
    import_module(f"dtl.job.{command}")
for module in ("dask_ml.wrappers", "distributed.http.scheduler.prometheus", "pytest", "s3fs"):
    import_module(module)
for remembered in (get_versions, versions, code_fingerprint):
    remembered()
for name in page.environment().list_templates():
    page.environment().get_template(name)
# No test looks at a dashboard, and idle servers would spend a tenth of a core on feeding it.
dask.config.set(
    {
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "10s",
        "distributed.admin.system-monitor.gil.enabled": False,
    }
)
