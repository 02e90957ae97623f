"""One driver at a time in a run's folder, on a disk or in object storage.

The lock is the file `run.N.lock` with the highest N. Taking it means creating the next one, which
only one process can do, so a dead driver's lock is taken over without a race. Its holder rewrites
it every few seconds, with its progress, and stops if it finds that it holds it no longer.
"""

import os
import re
import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import psutil

from dtl.errors import DtlError, InputError
from dtl.store import files
from dtl.store.secrets import redacted

BEAT_SECONDS, LEASE_SECONDS = 2.0, 30.0
CREATE_TRIES = 3
OWN_FILE = re.compile(r"run\.(?:(?P<number>\d+)\.lock|\w+\.cancel)(?:\.\w+\.partial)?")


class Cancelled(DtlError):
    """`dtl cancel` asked this run to stop."""


class Superseded(DtlError):
    """The folder is no longer this driver's to write."""


def _process_table() -> str:
    """Name the set of processes that a pid counts in: containers can share a host name."""
    namespace = "/proc/self/ns/pid"
    return f"{socket.gethostname()}/{os.readlink(namespace) if os.path.exists(namespace) else ''}"


@dataclass(frozen=True)
class Holder:
    job: str = ""  # a submitted job keeps it when the cluster restarts its driver
    submitted: bool = False
    queued: bool = False  # submitted, and no driver has started yet
    host: str = ""
    process_table: str = ""
    pid: int = 0
    process_started: float = 0.0
    beat: float = 0.0
    progress: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def this_process(cls, job: str | None = None, **kind: bool) -> "Holder":
        return cls(
            job=job or uuid.uuid4().hex,
            host=socket.gethostname(),
            process_table=_process_table(),
            pid=os.getpid(),
            process_started=psutil.Process().create_time(),
            beat=time.time(),
            progress={},
            **kind,
        )

    @property
    def silence(self) -> float:
        """Return the seconds since the last heartbeat."""
        return time.time() - self.beat

    @property
    def nearby(self) -> bool:
        """Return whether the holder's process id can be looked up from this process."""
        return not self.queued and self.process_table == _process_table()

    @property
    def alive(self) -> bool:
        """Return whether the holder's process runs; on another machine, whether its lease does."""
        # This process may itself have left a lock, in an earlier run that storage failed.
        if not self.nearby or self.pid == os.getpid():
            return self.silence < LEASE_SECONDS
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.process_started) < 2
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def __str__(self) -> str:
        return "a submitted job" if self.queued else f"process {self.pid} on {self.host}"


def _numbers(names: set[str]) -> list[int]:
    found = (OWN_FILE.fullmatch(name) for name in names if name.endswith(".lock"))
    return sorted(int(match["number"]) for match in found if match)


def _read(url: str) -> Holder:
    known = {each.name for each in fields(Holder)}
    if content := files.read_json(url):
        return Holder(**{key: value for key, value in content.items() if key in known})
    filesystem, path = files.locate(url)  # created, and not yet written
    return Holder(host="an unknown host", beat=filesystem.modified(path).timestamp())


def _current(folder: str) -> tuple[int, Holder | None]:
    while numbers := _numbers(files.names_in(folder)):
        with suppress(FileNotFoundError):  # released or taken over since the listing
            return numbers[-1], _read(f"{folder}/run.{numbers[-1]}.lock")
        time.sleep(0.05)
    return 0, None


def holder_of(folder: str) -> Holder | None:
    return _current(folder)[1]


def ask_to_cancel(folder: str, holder: Holder) -> None:
    files.write_json(f"{folder}/run.{holder.job}.cancel", {})


def _wait_until_free(folder: str, tell: Callable[[str], None]) -> int:
    """Return the number of the last lock once it is free, or raise if a live run holds it.

    A holder on another machine is watched until its next heartbeat, or until its lease runs out.
    """
    first, deadline = None, time.monotonic() + LEASE_SECONDS
    while True:
        number, holder = _current(folder)
        if holder is None or not holder.alive or time.monotonic() > deadline:
            return number
        if holder.nearby or holder.queued or (first and first.job and holder != first):
            raise InputError(
                f"{folder} is in use by another run: {holder}. Wait for it, stop it with "
                "`dtl cancel`, or choose another folder with --out."
            )
        if first is None:
            tell(f"Waiting up to {LEASE_SECONDS:.0f} s to see whether {holder} is still running.")
        first = holder
        time.sleep(BEAT_SECONDS / 4)


class Lock:
    def __init__(
        self, folder: str, number: int, holder: Holder, tell: Callable[[str], None]
    ) -> None:
        self.folder, self.number, self.holder = folder, number, holder
        self._tell = tell
        self.url = f"{folder}/run.{number}.lock"
        self._stop: DtlError | None = None
        self._released = threading.Event()
        self._beating = threading.Lock()

    @classmethod
    def take(
        cls, folder: str, holder: Holder, tell: Callable[[str], None], inherit: bool = False
    ) -> "Lock":
        """Return the folder's lock, newly held by `holder`.

        With `inherit`, it is taken over from the same job, alive or not, and from no other.
        """
        while True:
            if inherit:
                number, before = _current(folder)
                if before is None or before.job != holder.job:
                    raise Superseded(f"The job was cancelled, or another run took {folder}.")
            else:
                number = _wait_until_free(folder, tell)
            lock = cls(folder, number + 1, replace(holder, beat=time.time()), tell)
            if lock._create():
                return lock

    def _create(self) -> bool:
        """Try to create the lock's file, and return False if another process did so first.

        An error does not show who won: S3 servers report a lost race in several ways, and a write
        can succeed though its reply is lost. So the file is read back.
        """
        content, tries = asdict(self.holder), 0
        while True:
            try:
                files.create_json(self.url, content)
                return True
            except Exception as error:  # each remote file system has errors of its own
                with suppress(OSError):  # if this fails too, the next try tells
                    found = files.read_json(self.url)
                    if found or isinstance(error, FileExistsError):
                        return found == content
                lasting = isinstance(error, PermissionError | FileNotFoundError)
                if lasting or (tries := tries + 1) == CREATE_TRIES:
                    raise
            time.sleep(BEAT_SECONDS / 4)  # after a 409, the rival's write may still be under way

    def keep_alive(self, progress: Callable[[], dict[str, Any]]) -> None:
        threading.Thread(
            target=self._beat_on, args=(progress,), name="dtl heartbeat", daemon=True
        ).start()

    def _beat_on(self, progress: Callable[[], dict[str, Any]]) -> None:
        """Renew the lock every few seconds, until it is released.

        A storage error does not stop the run. If another run took over meanwhile, the next
        heartbeat finds that out.
        """
        failing = False
        while not self._released.wait(BEAT_SECONDS):
            try:
                self._beat(progress())
                failing = False
            except Exception as error:  # each remote file system has errors of its own
                if not failing:
                    self._tell(
                        f"Warning: {self.url} cannot be renewed: {redacted(repr(error))}. If that "
                        f"lasts {LEASE_SECONDS:.0f} s, other machines will assume the run has died."
                    )
                failing = True

    def _beat(self, progress: dict[str, Any]) -> None:
        with self._beating:
            if not self._released.is_set() and self._look():
                now = replace(self.holder, beat=time.time(), progress=progress)
                files.write_json(self.url, asdict(now))

    def _look(self) -> bool:
        """Return whether the lock is still this one, and note any reason to stop."""
        names = files.names_in(self.folder)
        highest = _numbers(names)[-1:] == [self.number]
        if not highest or files.read_json(self.url).get("job") != self.holder.job:
            self._stop = Superseded(f"Another run took over {self.folder}, or it was deleted.")
            return False
        if f"run.{self.holder.job}.cancel" in names:
            self._stop = Cancelled("The run was cancelled. Run the same command to resume it.")
        return True

    def held(self) -> bool:
        with self._beating:
            return self._look()

    def check(self, afresh: bool = False) -> None:
        """Raise if the run must stop, as of the last beat, or with `afresh` as of now."""
        if afresh:
            self.held()
        if self._stop:
            raise self._stop

    def abandon(self) -> None:
        """Stop the heartbeat, and leave the lock's file for the job's next driver."""
        self._released.set()

    def release(self) -> None:
        self.abandon()
        if self.held():
            names = set(filter(OWN_FILE.fullmatch, files.names_in(self.folder)))
            later = {f"run.{number}.lock" for number in _numbers(names) if number >= self.number}
            for name in names - later:
                files.remove_file(f"{self.folder}/{name}")
            files.remove_file(self.url)
