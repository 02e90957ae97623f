"""How much memory this process and its children may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller's name: version 2 of control groups has none.
_LIMIT_FILES = {"": ("memory.max", "memory.high"), "memory": ("memory.limit_in_bytes",)}


def _group_limits() -> Iterator[int]:
    """Yield the memory limit of this process's control group, and of each group above it.

    A container's limit is on the root group, but a batch job's is further down.
    """
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents):
            for name in _LIMIT_FILES.get(controller, ()):
                with suppress(OSError, ValueError):  # no such file, or `max`
                    yield int((GROUPS / controller / group / name).read_text())


def _slurm_limit() -> int:
    """Return the Slurm job's memory limit on this node in bytes, or 0 if there is none.

    Some sites enforce it by watching the job, with no control group.
    """
    if "SLURMD_NODENAME" not in os.environ:  # the shell of `salloc` is not on the job's node
        return 0
    per_node, per_core, cores = (
        int(os.environ.get(f"SLURM_{name}", 0))
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return (per_node or per_core * cores) * 2**20


def memory_limit() -> int:
    """Return the lowest limit in bytes: the machine's, Slurm's or a control group's."""
    limits = psutil.virtual_memory().total, _slurm_limit(), *_group_limits()
    return min(limit for limit in limits if limit > 0)
