"""TLS on both transports, and the guard on addresses beyond loopback."""

import socket
import ssl

import httpx
import pytest

from prequent.api.auth import tls
from prequent.api.auth.addresses import to_listen_on
from prequent.api.running import in_thread
from prequent.errors import InvalidInput
from prequent.service.settings import Settings
from prequent_client import Client, Tls, TlsError, UnavailableError


def probe(url, pem, *identity):
    context = ssl.create_default_context(cafile=pem.ca)
    if identity:
        context.load_cert_chain(*identity)
    return httpx.get(f"{url}/healthz", verify=context, trust_env=False, timeout=60).text


def test_mutual_tls(pem, cli, monkeypatch):
    monkeypatch.setattr("prequent.cli.connection._RETRY_SECONDS", 0)
    with in_thread(http="127.0.0.1:0", tls_client_ca=pem.ca, **pem.server) as endpoints:
        assert probe(endpoints.http, pem, pem.cert, pem.key) == "ok\n"
        with pytest.raises(httpx.TransportError):
            probe(endpoints.http, pem)
        monkeypatch.setenv("PREQUENT_SERVER", endpoints.grpc)
        assert "if it serves TLS" in cli("models").error
        monkeypatch.setenv("PREQUENT_CLIENT_CA", pem.other_ca)
        assert "CERTIFICATE_VERIFY_FAILED" in cli("models").error
        monkeypatch.setenv("PREQUENT_CLIENT_CA", pem.ca)
        assert "TLS handshake" in cli("models").error
        monkeypatch.setenv("PREQUENT_CLIENT_CERT", pem.cert)
        monkeypatch.setenv("PREQUENT_CLIENT_KEY", pem.key)
        assert cli("models", "--json").json == []


def test_a_server_that_cannot_be_trusted_is_not_retried(pem, client):
    with in_thread(tls_cert=pem.misnamed, tls_key=pem.misnamed) as misnamed:
        for address in (misnamed.grpc, client.address):
            with Client(address, tls=Tls(pem.ca)) as careful, pytest.raises(TlsError):
                careful.list_models()


def test_a_refused_certificate_is_not_retried_for_long(pem):
    with in_thread(tls_client_ca=pem.other_ca, **pem.server) as endpoints:
        for given in (Tls(pem.ca), Tls(pem.ca, pem.cert, pem.key)):
            patient = Client(endpoints.grpc, tls=given, retry_for=3600)
            with patient, pytest.raises(TlsError, match="PREQUENT_CLIENT_CERT"):
                patient.list_models()
        clear = Client(endpoints.grpc, retry_for=0)
        with clear, pytest.raises(UnavailableError, match="if it serves TLS"):
            clear.list_models()


def test_idle_connections_leave_no_error_at_a_stop(pem, caplog, monkeypatch):
    monkeypatch.setattr("prequent.api.server._GRACE_SECONDS", 0.2)
    context = ssl.create_default_context(cafile=pem.ca)
    with (
        httpx.Client(verify=context, trust_env=False, timeout=60) as web,
        socket.socket() as silent,
        in_thread(http="127.0.0.1:0", **pem.server) as endpoints,
    ):
        silent.connect(("127.0.0.1", httpx.URL(endpoints.http).port))
        assert web.get(f"{endpoints.http}/healthz").is_success
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []


def test_bad_files_are_named(pem):
    for given, words in (
        ({"tls_client_ca": pem.ca}, "needs both"),
        ({"tls_cert": pem.cert}, "needs both"),
        (pem.server | {"tls_key": pem.misnamed}, "MISMATCH"),
        (pem.server | {"tls_key": "-----BEGIN PRIVATE KEY----- abc"}, "PEM text in place"),
        (pem.server | {"tls_ca": pem.key}, "--tls-ca: cannot use"),
        (pem.server | {"tls_client_ca": pem.ca + ".absent"}, "No such file"),
    ):
        with pytest.raises(InvalidInput, match=words):
            tls.check(Settings(**given))


def test_another_address_needs_a_token_and_tls(pem):
    # The check alone, so that nothing is bound even if it fails.
    def check(needs_token, **given):
        return to_listen_on("0.0.0.0:1", "--listen", Settings(**given), needs_token)

    with pytest.raises(InvalidInput, match=r"needs TLS \(.*key\);"):
        check(True)
    with pytest.raises(InvalidInput, match="needs a token"):
        check(False, tls_client_ca=pem.ca, **pem.server)
    assert check(True, **pem.server) == check(False, allow_insecure_remote=True) == ("0.0.0.0", 1)
