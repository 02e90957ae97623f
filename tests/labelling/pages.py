"""Small unchecked runs, and `dtl label` serving one of them."""

import json
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd

import dtl

COLUMNS = ["noise", "age", "pulse", "weight", "height", "sugar"]


def patients(task, seed, n_rows=400):
    """Return rows whose label is plain to see. The first column says nothing of it."""
    rng = np.random.default_rng(seed)
    signs = rng.integers(2, size=(n_rows, 2))
    rows = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=COLUMNS)
    rows[COLUMNS[1:]] += 4 * signs[:, [0, 0, 0, 1, 1]]
    labels = {
        "classes": np.array(["well", "flu", "cold", "cold"])[signs @ [1, 2]],
        "tags": np.array(["|", "fever", "cough", "cough|fever"])[signs @ [1, 2]],
        "number": (rows["age"] + rows["sugar"]).round(1).astype(str),
    }
    return rows.round(3).assign(id=[f"p{seed}-{i}" for i in range(n_rows)], label=labels[task])


def finished_run(folder, task="classes", source=None, target=None, **settings):
    """Run a job in `folder`/run, and return the target's true labels by id."""
    source = patients(task, 0) if source is None else source
    target = patients(task, 1) if target is None else target
    source.to_csv(folder / "source.csv", index=False)
    target.drop(columns="label").to_csv(folder / "target.csv", index=False)
    paths = {name: folder / f"{name}.csv" for name in ("source", "target")}
    dtl.run_job(paths | {"out": folder / "run", "task": task, "workers": 1} | settings)
    return target.set_index("id")["label"]


def answers_in(folder):
    """Return the filled labels of both sheets, by id."""
    paths = (folder / f"run/{name}_next.csv" for name in ("pair", "check"))
    rows = pd.concat(
        pd.read_csv(path, dtype=str, sep=None, engine="python", encoding="utf-8-sig")
        for path in paths
    )
    return rows.dropna(subset="label").set_index("id")["label"].to_dict()


class Server:
    def __init__(self, folder):
        command = [sys.executable, "-m", "dtl", "label", str(folder / "run"), "--no-browser"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.port, (self.token,) = parts.port, parse_qs(parts.query)["token"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def request(self, path, body=None, **headers):
        """Return the status and the text of the answer to a request that has the token."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, path, content, {"X-Token": self.token} | headers)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def json(self, path, body=None):
        status, text = self.request(path, body)
        assert status == 200, text
        return json.loads(text)
