import gc
import os

import pytest
from hypothesis import HealthCheck, Phase, settings

# The tests' processes already fill the cores, where BLAS's spare threads would only spin.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    phases=[Phase.explicit, Phase.generate],  # to shrink a failing fit takes minutes
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# `make test` leaves these to `make test-slow`. They start processes, browsers or torch, or fit the
# estimators hundreds of times.
SLOW = (
    "tests/cluster/",
    "tests/encoder/",
    "tests/labelling/test_browser.py",
    "tests/manual/test_examples.py",
    "tests/manual/test_notebooks.py",
    "tests/mapping/test_vector_map.py::test_the_stated",
    "tests/mapping/test_vector_map.py::test_unrelated",
    "tests/bridges/test_time.py::test_neighbours_in_time",
    "tests/bridges/test_time.py::test_times_cost_nothing",
    "tests/pipeline/test_estimators.py::test_scikit_learns_checks",
    "tests/report/test_browser.py",
    "tests/stores/test_publishing.py",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW):
        item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # the libraries are imported by now, and need never be searched for garbage


@pytest.fixture(scope="session")
def cluster():
    """Two workers, for every test that leaves them sound."""
    from tests.cluster.machines import Cluster

    with Cluster() as running:
        yield running
