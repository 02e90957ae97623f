"""Each notebook runs from top to bottom, and bears out what its text says."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import dtl

FOLDER = Path(__file__).parents[2] / "notebooks"
CLAIMS = {
    "1-transfer-with-pairs": [
        "(model.verdict_, misled.verdict_) == ('reliable', 'unreliable')",
        "min(accuracy, later_accuracy) > 0.75",
        "abs(model.evidence_['estimated_accuracy']['value'] - accuracy) < 0.1",
    ],
    "2-shuffled-schema": [
        "(model.verdict_, unrelated.verdict_) == ('unchecked', 'unreliable')",
        "recovered >= 26 and scores['dtl'] > 0.92",
        "scores['regression, learned match'] > scores['regression, random matches'] > 0.6",
    ],
    "3-on-a-cluster": [
        "summary['verdict'] == 'reliable' and accuracy > 0.75",
        "sum(stage['blocks'] - stage['blocks_reused'] for stage in again['stages']) == 0",
        "'Both domains' in (folder / 'run/report.html').read_text('utf-8')",
    ],
    "4-from-frames-to-a-model": [
        "model.verdict_ == 'unchecked' and accuracy > 0.9",
        "(answers['label'] == diagnoses[later.index]).mean() > 0.9",
        "explained['features'][0]['feature'] in later and 'mean area' in str(alarms[0].message)",
        "'Both domains' in (folder / 'report.html').read_text('utf-8')",
    ],
}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebook(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code), "stored outputs go stale; clear them"
    used = re.findall(r"\bdtl\.(\w+)", "\n".join(cell.source for cell in code))
    assert set(used) <= set(dtl.__all__)
    notebook.cells += [nbformat.v4.new_code_cell(f"assert {each}") for each in CLAIMS[path.stem]]
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
