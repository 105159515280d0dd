import uuid
from types import SimpleNamespace

import pytest
import trustme

from prequent.api.running import in_thread
from prequent_client import Client
from tests.api.auth.support import ADMIN
from tests.service.support import LAWN
from tests.support import http_client


@pytest.fixture(autouse=True)
def quick_sweeps(monkeypatch):
    monkeypatch.setattr("prequent.api.streams._SWEEP_SECONDS", 0.02)


@pytest.fixture(scope="package")
def guarded():
    with in_thread(http="127.0.0.1:0", admin_token=ADMIN) as endpoints:
        yield endpoints


@pytest.fixture(scope="package")
def admin(guarded):
    with Client(guarded.grpc, token=ADMIN) as connected:
        for name in ("shop.a", "shop.b", "shoq.secret", "SHOP.upper", "bank"):
            connected.create_model(name, **LAWN)
        yield connected


@pytest.fixture(scope="package")
def web(guarded):
    with http_client(guarded.http) as connected:
        yield connected


@pytest.fixture
def mint(admin):
    return lambda role, prefix="": admin.create_token(uuid.uuid4().hex, role, prefix=prefix)


@pytest.fixture(scope="package")
def pem(tmp_path_factory):
    folder, ours = tmp_path_factory.mktemp("pem"), trustme.CA()
    issued, misnamed = ours.issue_cert("127.0.0.1"), ours.issue_cert("other.example")
    blobs = {
        "ca": ours.cert_pem,
        "other_ca": trustme.CA().cert_pem,
        "cert": issued.cert_chain_pems[0],
        "key": issued.private_key_pem,
        "misnamed": misnamed.private_key_and_cert_chain_pem,
    }
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    files = SimpleNamespace(**{name: str(folder / name) for name in blobs})
    files.server = {"tls_cert": files.cert, "tls_key": files.key}
    return files
