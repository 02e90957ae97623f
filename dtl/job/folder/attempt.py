"""One attempt at a run: it holds the folder's lock, and leaves its status in summary.json."""

import errno
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from dtl.errors import DtlError, InputError, SchedulerLost
from dtl.job.folder.overwrites import refuse_overwrites
from dtl.job.folder.own_inputs import outside_labels, replaced_by_run
from dtl.job.progress import Progress, say
from dtl.settings.job import JobSettings
from dtl.settings.tables import PATH_SETTINGS
from dtl.store.files import keep_private, make_folder
from dtl.store.folder import RunFolder
from dtl.store.lock import Cancelled, Holder, Lock, Superseded
from dtl.store.secrets import redacted, redacted_settings, refuse_secrets
from dtl.versions import versions


def input_paths(settings: JobSettings) -> list[str]:
    """Return the path of every file that the job reads, apart from its folder's own labels."""
    names = "path", *PATH_SETTINGS
    paths = [getattr(domain, name) for domain in settings.domains for name in names]
    paths += outside_labels(settings)
    for source in settings.sources:
        paths += [*(source.parallel or ()), source.dictionary, source.pairs]
    return [str(path) for path in paths if path]


def folder_for(settings: JobSettings, command: str = "run") -> RunFolder:
    """Return the run's folder if it is safe to write there, having written nothing."""
    refuse_secrets(settings.model_dump())
    if (out := settings.out) is None:
        raise InputError("No folder is given for the run. Add --out DIR.")
    refuse_overwrites(replaced_by_run(out, paths := input_paths(settings)), paths)
    (folder := RunFolder(out)).guard("Give a new or empty folder with --out.")
    held = {each.get("command") for each in (folder.summary(), folder.result() or {})}
    for other in held & {"run", "map"} - {command}:
        raise InputError(
            f"{out} holds a {other}, whose outputs `dtl {command}` would replace. "
            "Give another --out."
        )
    return folder


@contextmanager
def writing_to(url: str) -> Iterator[None]:
    """Turn a full disk or a refused write into an error that says what to do."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DtlError(
                f"There is no room left for {url} ({error.strerror}). Free some space, and run "
                "the same command again."
            ) from error
        if isinstance(error, PermissionError) or error.errno in (errno.EROFS, errno.ENOTDIR):
            raise InputError(f"{url} cannot be written: {error}. Check --out.") from error
        raise


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Attempt:
    def __init__(self, folder: RunFolder, lock: Lock, settings: JobSettings, command: str) -> None:
        self.folder, self.lock, self.progress = folder, lock, Progress()
        self.stages: Callable[[], list[dict[str, Any]]] = list
        self.published = False
        self._since = time.perf_counter()
        self._head = {"command": command, "method": settings.method, "started": _now()}
        self._tail: dict[str, Any] = {
            "block_rows": folder.summary().get("block_rows"),
            "settings": redacted_settings(settings.model_dump(mode="json")),
            "versions": versions(),
        }

    def summary(self, status: str, results: Mapping[str, Any]) -> dict[str, Any]:
        seconds = round(time.perf_counter() - self._since, 3)
        costs = {"seconds": seconds, "stages": self.stages()}
        return {"status": status, **self._head, "verdict": None, **results, **costs, **self._tail}

    def record(self, status: str, **facts: Any) -> None:
        """Write a status other than `done`, keeping the summary of the outputs that are there."""
        earlier = {"earlier_result": self.folder.result()}
        self.folder.write_summary(self.summary(status, facts) | earlier)

    def keep_block_rows(self, tables: Sequence[str], sizes: Sequence[int]) -> None:
        """Store each table's block size under its fingerprint."""
        self._tail["block_rows"] = dict(zip(tables, sizes, strict=True))
        self.record("running")

    def publish(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        self.lock.check(afresh=True)
        written = self.folder.publish(summary)
        self.published = True
        return written

    def record_failure(self, error: BaseException) -> None:
        """Record the run as cancelled or failed, unless it has published or lost its lock."""
        if self.published or not self.lock.held():
            return
        with suppress(OSError):  # the status is worth writing even so
            # Complete outputs are moved into place. Partial ones are deleted, to free the disk.
            if self.folder.recover():
                return
        if isinstance(error, Cancelled | KeyboardInterrupt):
            self.record("cancelled")
        elif isinstance(error, DtlError):
            bad_input = isinstance(error, InputError)
            self.record("failed", error=redacted(str(error)), bad_input=bad_input)
        else:
            trace = redacted("".join(traceback.format_exception(error)))
            self.record("failed", error=redacted(repr(error)), bad_input=False, traceback=trace)


@contextmanager
def attempt(
    folder: RunFolder, settings: JobSettings, holder: Holder, command: str = "run"
) -> Iterator[Attempt]:
    """Hold the folder's lock while the block runs, and record any failure in summary.json.

    A submitted job's lock is not released but handed on, from the client to each driver in turn.
    """
    driving_submitted = holder.submitted and not holder.queued
    with writing_to(folder.url):
        try:
            make_folder(folder.url)
            keep_private(folder.url, input_paths(settings))
            lock = Lock.take(folder.url, holder, say, inherit=driving_submitted)
        except FileNotFoundError as error:
            raise InputError(f"{folder.url} cannot be written: {error}. Check --out.") from error
    current, handed_on = Attempt(folder, lock, settings, command), False
    try:
        if not holder.queued:
            lock.keep_alive(lambda: current.progress.snapshot())
        with writing_to(folder.url):
            folder.recover()
            current.record("running")
            yield current
        handed_on = holder.queued
    except BaseException as error:
        # A worker that is cut off cannot tell whether the scheduler died. The scheduler may restart
        # the job on another worker, which needs the lock.
        handed_on = driving_submitted and isinstance(error, SchedulerLost | Superseded)
        if not handed_on:
            with suppress(Exception):  # storage may be what failed; the first error says more
                current.record_failure(error)
        raise
    finally:
        with suppress(Exception):  # a lock that stays behind blocks no one
            if handed_on:
                lock.abandon()
            else:
                lock.release()
