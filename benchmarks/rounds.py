"""The time of a round of labelling: python -m benchmarks.rounds --data DATA"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright

from benchmarks import synthetic
from benchmarks.harness import print_table, run_parts
from benchmarks.processes import run_dtl
from jobs import public_data

N_LABELS, N_ANSWERS = 20, 60
Writer = Callable[[Path], None]

# The browser measures the time from a key to the next row's first frame.
_TIME_TO_NEXT_ROW = """(key) => new Promise((resolve) => {
  const start = performance.now();
  const shown = () => requestAnimationFrame(() => resolve((performance.now() - start) / 1000));
  new MutationObserver(shown).observe(document.querySelector("#row"), { childList: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def write_halves(data: Path, folder: Path) -> None:
    """MNIST's halves, with 1,024 pairs, 2,000 source labels and 3,000 more target rows."""
    left, right, digits = public_data.mnist_halves(data)
    paired, labelled, others = np.split(np.arange(6024), [1024, 3024])
    sides = left[np.r_[paired, labelled]], digits[labelled], right[np.r_[paired, others]]
    public_data.write_tables(public_data.paired_tables(*sides, digits[others], 1024), folder)


@contextmanager
def _first_run(write: Writer) -> Iterator[tuple[Path, float]]:
    """Give the folder of a finished run's inputs, and that run's seconds."""
    with TemporaryDirectory() as scratch:
        write(folder := Path(scratch))
        yield folder, run_dtl(folder, folder / "run")[0].seconds


def _true_labels(folder: Path) -> pd.Series:
    return pd.read_parquet(folder / "truth.parquet").astype(str).set_index("id")["label"]


def _label_next_rows(folder: Path) -> None:
    sheet = pd.read_csv(path := folder / "run/pair_next.csv", dtype=str)
    sheet["label"] = sheet["id"][:N_LABELS].map(_true_labels(folder))
    sheet.to_csv(path, index=False)


@contextmanager
def _opened(folder: Path) -> Iterator[Page]:
    command = [sys.executable, "-m", "dtl", "label", str(folder / "run"), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                (page := browser.new_page()).goto(next(iter(server.stdout or ())))
                yield page
        finally:
            server.terminate()


def _answer_rows(page: Page, truth: pd.Series, n_rows: int) -> list[float]:
    """Return the wait after each answer. The classes are digits, so each is its own key."""
    shown = page.locator("#row .eyebrow bdi")
    return [page.evaluate(_TIME_TO_NEXT_ROW, truth[shown.text_content()]) for _ in range(n_rows)]


def _rerun_row(name: str, write: Writer) -> list[object]:
    with _first_run(write) as (folder, first):
        _label_next_rows(folder)
        again = run_dtl(folder, folder / "run")[0].seconds
        with _opened(folder) as page:
            _answer_rows(page, _true_labels(folder), N_LABELS)
            start = time.perf_counter()
            page.keyboard.press("Control+Enter")
            for state in ("visible", "hidden"):
                page.locator("#learning").wait_for(state=state, timeout=0)  # type: ignore[arg-type]
            from_page = time.perf_counter() - start
    return [name, first, again, first / again, from_page, first / from_page]


_RERUNS = "Task", "First run, s", "Rerun, s", "Ratio", "From the page, s", "Ratio"


def small(data: Path) -> None:
    print_table(_RERUNS, [_rerun_row("MNIST halves", partial(write_halves, data))])


def large(data: Path) -> None:
    write = partial(synthetic.write_images, data, n_rows=500_000)
    print_table(_RERUNS, [_rerun_row("500,000 images", write)])


def next_row(data: Path) -> None:
    def row(name: str, write: Writer) -> list[object]:
        with _first_run(write) as (folder, _), _opened(folder) as page:
            waits = _answer_rows(page, _true_labels(folder), N_ANSWERS)
        return [name, np.median(waits), max(waits)]

    million = partial(synthetic.write_images, data, n_rows=1_000_000)
    tasks = ("MNIST halves", partial(write_halves, data)), ("1,000,000 images", million)
    print_table(("Task", "Median wait, s", "Longest, s"), (row(*task) for task in tasks))


if __name__ == "__main__":
    run_parts(__doc__, {"small": small, "large": large, "next-row": next_row})
