from tests.manual import Reader, program


def test_the_curl_session_in_the_docs(endpoints, grpc_client, tmp_path):
    program("curl")
    addresses = {"http://127.0.0.1:8051": endpoints.http}
    output = Reader(tmp_path).follow("http.md", addresses=addresses, only="curl")
    assert '"logScore"' in output and '"mechanism"' in output and '"code"' not in output
    assert grpc_client.model("lawn").table("wet").counts.tolist() == [[2, 0], [1, 1]]
