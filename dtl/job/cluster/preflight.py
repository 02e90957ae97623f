"""Checks of a running cluster, before any work is sent to it."""

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from distributed import Client

from dtl.errors import DtlError, InputError
from dtl.inputs.files import find_files
from dtl.store import files
from dtl.store.fingerprints import code_fingerprint
from dtl.store.secrets import redacted
from dtl.versions import versions


def _identity() -> dict[str, str]:
    python = versions()["python"].rpartition(".")[0]
    return versions() | {"python": python, "dtl's source": code_fingerprint()[:8]}


def check_scheduler(client: Client) -> None:
    try:
        answer = client.run_on_scheduler(_identity)
    except Exception as error:  # with another Python, or no dtl, the call cannot be unpickled
        answer = error
    _check_versions({"The scheduler": answer})


def check_workers(client: Client) -> None:
    answers = client.run(_identity, on_error="return")
    _check_versions({f"The worker {address}": answer for address, answer in answers.items()})


def _check_versions(found: Mapping[str, Any]) -> None:
    """Raise if a process has other versions than this one.

    Dask only warns of a mismatch, which can crash workers or change results.
    """
    ours = _identity()
    for place, theirs in found.items():
        if isinstance(theirs, Exception):
            raise DtlError(
                f"{place} cannot load dtl ({theirs}). Install dtl {ours['dtl']} there, on Python "
                f"{ours['python']}."
            )
        if odd := [name for name in ours if theirs.get(name) != ours[name]]:
            listed = "; ".join(f"{n} {theirs.get(n)} there and {ours[n]} here" for n in odd)
            raise DtlError(
                f"{place} has other versions: {listed}. Install the same ones on every machine."
            )


def _stamps(path: str) -> list[tuple[str, int, str]]:
    return [(file.url, file.size, file.stamp) for file in find_files(path)]


def _fault(inputs: Mapping[str, Any], mark: str | None) -> str | None:
    """Return what this worker cannot read or write, as a phrase; None if all is well."""
    for path, stamps in inputs.items():
        try:
            if _stamps(path) != stamps:
                return f"sees another version of {path}"
        except InputError as error:
            return f"cannot read {path} ({error})"
    if mark:
        folder = mark.rpartition("/")[0]
        try:
            if not files.read_json(mark):
                return f"does not see the run's folder, {folder}"
            files.write_json(probe := f"{mark}.{uuid.uuid4().hex}{files.PARTIAL}", {})
            files.remove_file(probe)
        except Exception as error:  # each remote file system has errors of its own
            return f"cannot write to {folder} ({error})"
    return None


async def _look(inputs: Mapping[str, Any], mark: str | None) -> str | None:
    fault = await asyncio.to_thread(_fault, inputs, mark)  # the worker's event loop must go on
    return fault and redacted(fault)


def check_storage(client: Client, paths: Sequence[str], mark: str | None = None) -> None:
    """Raise unless every worker sees these inputs, and can write beside the new file `mark`."""
    inputs = {path: _stamps(path) for path in paths}
    # A worker that has just died cannot answer, and will get no task either.
    for address, fault in client.run(_look, inputs, mark, on_error="ignore").items():
        if fault:
            raise InputError(
                f"The worker {address} {fault}. Put the inputs and --out on storage that every "
                "worker reaches by the same name, with its own credentials."
            )
