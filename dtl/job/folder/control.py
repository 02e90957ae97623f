"""`dtl status` and `dtl cancel`. Both need only the run's folder, and no cluster."""

import time
from typing import Any

from dtl.errors import DtlError, InputError
from dtl.job.progress import say
from dtl.report.map_wording import describe_map
from dtl.report.wording import describe
from dtl.settings.paths import absolute
from dtl.store.folder import RunFolder
from dtl.store.lock import Holder, Lock, ask_to_cancel, holder_of

CANCEL_SECONDS = 60
RESUME = "Finished blocks are kept: run the same command to resume."


def _open(path: str) -> tuple[RunFolder, Holder | None, dict[str, Any]]:
    """Return the run's folder, the holder of its lock if there is one, and its summary.

    The lock is read first, because a run writes its last status before it releases the lock.
    """
    folder = RunFolder(absolute(path))
    folder.guard("Give the folder that was the run's --out.")
    holder, summary = holder_of(folder.url), folder.summary()
    if not summary:
        raise InputError(f"{folder.url} holds no run. Give the folder that was the run's --out.")
    return folder, holder, summary


def _unfinished(holder: Holder | None) -> list[str]:
    """Return the lines that describe a run whose summary says `running`."""
    if holder is None:
        return [f"Status: dead. Its process ended without recording why. {RESUME}"]
    if holder.queued:
        late = "" if holder.alive else " If its cluster is gone, submit it again."
        return [f"Status: queued, for {holder.silence:.0f} s. No worker has started it yet.{late}"]
    if holder.alive:
        head = f"Status: running, as {holder}."
    else:
        head = f"Status: dead. No heartbeat from {holder} for {holder.silence:.0f} s. {RESUME}"
    lines = [head]
    for stage, (done, total) in holder.progress.get("tasks", {}).items():
        now = f", now: {holder.progress['step']}" if stage == holder.progress["stage"] else ""
        lines.append(f"  {stage:12} {done} of {total} tasks{now}")
    return lines


def status(path: str) -> str:
    """Return the status of the run in this folder, as text to print."""
    folder, holder, summary = _open(path)
    if summary["status"] == "done":
        if summary["command"] == "screen":
            return f"Status: done. See features.csv in {folder.url}"
        told = describe_map if summary["command"] == "map" else describe
        return f"Status: done.\n{told(summary, folder.url)}"
    if summary["status"] == "running":
        lines = _unfinished(holder)
    elif summary["status"] == "failed":
        lines = [f"Status: failed. {summary['error']}"]
    else:
        lines = [f"Status: cancelled. {RESUME}"]
    if earlier := summary.get("earlier_result"):
        lines.append(f"The outputs in the folder are those of the run of {earlier['started']}.")
    return "\n".join(lines)


def cancel(path: str) -> str:
    """Stop the run, wait until it has stopped, and return what to print."""
    folder, holder, summary = _open(path)
    if summary["status"] != "running":
        return f"Nothing to cancel: the run's status is {summary['status']}."
    deadline, job = time.monotonic() + CANCEL_SECONDS, holder.job if holder else None
    if holder:
        ask_to_cancel(folder.url, holder)
    while holder and holder.job == job and holder.alive and not holder.queued:
        if time.monotonic() > deadline:
            raise DtlError(f"The run ({holder}) is in a long step, and will stop after it.")
        time.sleep(0.25)
        holder = holder_of(folder.url)
    if folder.summary()["status"] == "running":  # no driver is there to say so itself
        lock = Lock.take(folder.url, Holder.this_process(job), say, inherit=holder is not None)
        if not folder.recover():
            folder.write_summary(folder.summary() | {"status": "cancelled"})
        lock.release()
    return status(path)
