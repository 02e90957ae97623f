"""dtl as operators install and call it: read-only, upgraded, in a script and in a pipe."""

import json
import os
import subprocess
import sys

import pytest

from tests.cluster.machines import pause, start, summary, until

KERNELS = """
from dtl.numerics.compiled import compiled
from loops.inner import step

@compiled
def outer(x):
    return step(x)
"""
INNER = """
from dtl.numerics.compiled import compiled

@compiled
def step(x):
    return x + {}
"""
SCRIPT = """
import multiprocessing.forkserver, os, sys, psutil, dtl
from dtl.job import loading

def state():
    servers = multiprocessing.forkserver._forkserver
    return __spec__, dict(os.environ), servers._forkserver_pid, servers._preload_modules

print("started")
before, during, open_tables = state(), [], loading.open_tables
loading.open_tables = lambda settings: during.append(state()) or open_tables(settings)
print(dtl.run_job(sys.argv[1])["status"], during == [before] == [state()])
print(psutil.Process().children())
"""


@pytest.fixture
def package(tmp_path):
    """Compiled loops in two files, as dtl's are."""
    (folder := tmp_path / "loops").mkdir()
    (folder / "__init__.py").touch()
    (folder / "outer.py").write_text(KERNELS)
    (folder / "inner.py").write_text(INNER.format(1))
    return folder


def _outer(package):
    import numba

    numba.config.CACHE_DIR, sys.dont_write_bytecode = "", True
    sys.path.insert(0, str(package.parent))
    from loops.outer import outer

    return outer


def _check(package, argument, expected, cached):
    outer = _outer(package)
    assert outer(argument) == expected
    assert bool(outer.stats.cache_hits) == cached


def passes(function, *arguments, **options):
    (process := start(function, *arguments, **options)).join(120)
    return process.exitcode == 0


def test_loops_are_compiled_again_when_a_file_that_they_call_changes(package):
    assert passes(_check, package, 1, 2, False)
    assert passes(_check, package, 1, 2, True)
    (package / "inner.py").write_text(INNER.format(10))
    assert passes(_check, package, 1, 11, False)


def test_a_cache_that_is_cut_short_is_compiled_again(package):
    assert passes(_check, package, 1, 2, False)
    for path in package.glob("__pycache__/*"):
        path.write_bytes(path.read_bytes()[:-100])
    assert passes(_check, package, 1, 2, False)


def _pause_while_storing(package, gate):
    outer, replace = _outer(package), os.replace

    def replacing(draft, path):
        if "outer" in os.path.basename(path):
            os.replace = replace
            pause(gate)
        replace(draft, path)

    os.replace = replacing
    outer(1)


def test_two_processes_that_compile_at_once_keep_both_results(package):
    for_integers = start(_pause_while_storing, package, gate := package / "gate")
    until(gate.exists)
    assert passes(_check, package, 0.5, 1.5, False)
    gate.unlink()
    for_integers.join()
    assert passes(_check, package, 0.5, 1.5, True)
    assert passes(_check, package, 1, 2, True)


def test_loops_run_with_nowhere_to_cache(package):
    (package / "__pycache__").touch()  # a file in a folder's place stops even root
    home = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    assert passes(_check, package, 1, 2, False, environment=home)


def test_a_script_needs_no_main_guard_and_keeps_its_own_state(job):
    settings = job.tables | {"out": "run", "workers": 1, "rank": 8, "block_rows": 400}
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (job.folder / "job.toml").write_text("".join(lines))
    (job.folder / "script.py").write_text(SCRIPT)
    words = [sys.executable, job.folder / "script.py", job.folder / "job.toml"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=180)
    assert done.stdout == "started\ndone True\n[]\n", done.stderr
    job.assert_clean()


def test_a_closed_pipe_fails_no_command(job):
    job.copy_clean_run()
    (labels := job.folder / "labels.csv").write_text("id,label\n0,a\n1,b\n")
    reader, pipe = os.pipe()
    os.close(reader)
    commands = [
        ["run", *job.flags, "--scheduler", job.address, "--set", "csv=true"],
        ["status", job.clean],
        ["evaluate", job.clean, labels],
        ["status", job.folder / "nowhere"],
    ]
    started = [
        subprocess.Popen([sys.executable, "-m", "dtl", *words], stdout=pipe, stderr=pipe)
        for words in commands
    ]
    os.close(pipe)
    assert [process.wait(180) for process in started] == [0, 0, 0, 2]
    assert "predictions.csv" in summary(job.out)["files"]
