"""Machines as network namespaces on one switch, with no route to anything else. It needs root."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

SWITCH = "switch"


def _ip(*words: str) -> None:
    subprocess.run(["ip", *words], check=True)


def _namespace(machine: str) -> str:
    return f"dtl-{os.getpid()}-{machine}"


class Network:
    def __init__(self, machines: Sequence[str], folder: Path, stack: ExitStack) -> None:
        self.address = {name: f"10.77.0.{n}" for n, name in enumerate(machines, 1)}
        self._folder, self._stack = folder, stack
        for machine in (SWITCH, *machines):
            _ip("netns", "add", _namespace(machine))
            stack.callback(_ip, "netns", "delete", _namespace(machine))
        self._on(SWITCH, "link add name hub up type bridge")
        for machine, address in self.address.items():
            self._on(
                SWITCH, f"link add {machine} type veth peer name eth0 netns {_namespace(machine)}"
            )
            self._on(SWITCH, f"link set {machine} master hub up")
            self._on(machine, f"address add {address}/24 dev eth0")
            self._on(machine, "link set eth0 up")
            self._on(machine, "link set lo up")
            (folder / machine).mkdir()

    @staticmethod
    def _on(machine: str, command: str) -> None:
        _ip("-netns", _namespace(machine), *command.split())

    def unplug(self, machine: str) -> None:
        """Its processes go on, and nothing that they send arrives."""
        self._on(SWITCH, f"link set {machine} down")

    def _command(self, machine: str, words: Sequence[Any]) -> list[str]:
        return ["ip", "netns", "exec", _namespace(machine), *map(str, words)]

    def start(self, machine: str, *words: Any, env: Mapping[str, str]) -> subprocess.Popen[bytes]:
        """Start a server, which ends with the network."""
        home = self._folder / machine
        with (home / "log").open("ab") as log:
            process = subprocess.Popen(
                self._command(machine, words), cwd=home, env=env, stdout=log, stderr=log
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def run(self, machine: str, *words: Any, env: Mapping[str, str]) -> tuple[int, str]:
        """Return a command's exit code, and all that it printed."""
        done = subprocess.run(
            self._command(machine, words),
            cwd=self._folder / machine,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        return done.returncode, done.stdout


@contextmanager
def network(machines: Sequence[str], folder: Path) -> Iterator[Network]:
    with ExitStack() as stack:
        yield Network(machines, folder, stack)
