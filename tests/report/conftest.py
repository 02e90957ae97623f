"""Three small runs, in memory: with true pairs, with none, and with shuffled pairs."""

import numpy as np
import pytest

from tests.report.runs import digit_tables, finished, hostile_documents, renamed_columns


@pytest.fixture(scope="session")
def paired(tmp_path_factory):
    return finished(hostile_documents(), tmp_path_factory.mktemp("paired"), precision=0.9)


@pytest.fixture(scope="session")
def unpaired(tmp_path_factory):
    return finished(renamed_columns(), tmp_path_factory.mktemp("unpaired"))


@pytest.fixture(scope="session")
def unreliable(tmp_path_factory):
    tables = digit_tables()
    tables["pairs"]["target_id"] = np.random.default_rng(0).permutation(tables["pairs"].target_id)
    return finished(tables, tmp_path_factory.mktemp("unreliable"), method="induction")


@pytest.fixture(params=["paired", "unpaired", "unreliable"])
def run(request):
    return request.getfixturevalue(request.param)
