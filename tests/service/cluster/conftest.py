import sys
from contextlib import contextmanager

import distributed
import pytest

from prequent.api.running import in_thread
from prequent_client import Client
from tests.plugin.test_plugins import install
from tests.structure.support import UNRULY

NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


def local_cluster(workers, **options):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=NO_DASHBOARD.copy(),
        **options,
    )


@contextmanager
def server_for(address):
    with in_thread(dask=address) as endpoints, Client(endpoints.grpc) as client:
        yield client


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A client of two worker processes, which have the unruly plugins as the server does."""
    install(folder := tmp_path_factory.mktemp("plugins"), "wayward", UNRULY)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as own:
            yield own
    sys.modules.pop("wayward", None)


@pytest.fixture(scope="module")
def remote(dask):
    """A client of a server whose jobs go to the cluster."""
    with server_for(dask.scheduler.address) as client:
        yield client
