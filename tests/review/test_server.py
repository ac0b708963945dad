import pytest

from dhn_edge.review.server import create_app
from helpers import item_of


@pytest.fixture
def client(store):
    return create_app(store.path.parent).test_client()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_origins_and_host_names_are_refused(store, client, headers):
    decision = {"seen": {store.add(item_of("stop")): None}, "name": "x"}
    assert client.get("/api/overview", headers=headers).status_code == 403
    assert client.post("/api/label", json=decision, headers=headers).status_code == 403
    assert client.post("/api/teaching/start", json={}, headers=headers).status_code == 403
    assert store.labelled() == []
    assert client.post("/api/label", json=decision).status_code == 200


@pytest.mark.parametrize("body", [[], {"seen": "x", "name": "a"}, {"seen": {"x": 1}}, {"seen": {}, "name": " "}])
def test_malformed_requests_are_refused(client, body):
    assert client.post("/api/label", json=body).status_code == 400


@pytest.mark.parametrize("path", ["undo", "teaching/start"])
def test_a_form_changes_nothing(client, path):
    assert client.post(f"/api/{path}", data={}).status_code == 415
