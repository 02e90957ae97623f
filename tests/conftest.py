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


def pytest_collection_finish():
    gc.freeze()  # the libraries are imported by now, and need never be searched for garbage


@pytest.fixture(scope="session")
def cluster():
    """Two workers, for every test that leaves them sound."""
    from tests.cluster.machines import Cluster

    with Cluster() as running:
        yield running
