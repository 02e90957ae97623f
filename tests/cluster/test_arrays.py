"""The manual's page on Dask arrays, on a run whose target has two blocks."""

import scipy.sparse as sp

from tests.manual.pages import examples


def test_a_runs_graph_opens_as_the_manual_says(job, monkeypatch):
    job.copy_clean_run()
    monkeypatch.chdir(job.folder)
    names = {}
    for _, text in examples("docs/arrays.md"):
        exec(compile(text, "docs/arrays.md", "exec"), names)
    assert names["S"].chunks == ((400, 240), (640,))
    S = sp.vstack([block.compute() for block in names["S"].blocks])
    assert S.nnz >= 6400
    assert abs(S - S.T).max() < 1e-6
