import pytest
import uvicorn
from fastapi.testclient import TestClient
from rig import record, write_wav

import bearingdx
from bearingdx.server import app as server

FACTS = {"rpm": 1797, "bearing": "6205"}
SAMPLES = {"samples": record("ball").samples.tolist(), "rate": 12_000, **FACTS}


def client(**options):
    return TestClient(server.create_app(**options), base_url="http://127.0.0.1")


def test_a_file_or_samples_are_diagnosed(tmp_path, model_file):
    upload = {"file": ("../../pump.wav", write_wav(tmp_path / "a.wav", "outer_race").read_bytes())}
    (row,) = client(model=bearingdx.load_model(model_file)).post("/diagnose", files=upload, data=FACTS).json()
    assert (row["file"], row["verdict"], row["agrees"]) == ("pump.wav", "outer_race", True)
    assert client().post("/diagnose", json=SAMPLES).json()[0]["verdict"] == "ball"
    assert client().get("/health").json()["status"] == "ok"
    assert "/diagnose" in client().get("/openapi.json").json()["paths"]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"json": SAMPLES | {"rate": None}}, "sample rate"),
        ({"json": SAMPLES | {"rate": 0.001}}, "no sample rate"),
        ({"json": SAMPLES | {"samples": [1e200, -1e200] * 900}}, "most samples are over"),
        ({"json": SAMPLES | {"rpm": -1}}, "above zero"),
        ({"json": SAMPLES | {"bearing": "nothing"}}, "catalogue"),
        ({"json": SAMPLES | {"samples": []}}, "no signal"),
        ({"json": SAMPLES | {"samples": ["a"]}}, "samples.0"),
        ({"json": SAMPLES | {"file": "recording.csv"}}, "not permitted"),
        ({"content": b"{broken"}, "Invalid JSON"),
        ({"files": {"file": ("a.mat", b"broken")}}, "a.mat: cannot be read"),
        ({"files": {"other": ("a.mat", b"x")}}, "no file"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, "boundary"),
    ],
)
def test_a_bad_request_gets_a_4xx_with_the_cause(request_, cause):
    reply = client().post("/diagnose", **request_)
    assert 400 <= reply.status_code < 500 and cause in reply.json()["detail"] and "tmp" not in reply.text


def test_uploads_have_a_limit(monkeypatch):
    monkeypatch.setattr(server, "UPLOAD_LIMIT", 1000)
    monkeypatch.setattr(server, "JSON_LIMIT", 1000)
    assert client().post("/diagnose", files={"file": ("a.csv", b"1\n" * 1000)}).status_code == 413
    assert client().post("/diagnose", content=iter([b" " * 600] * 2)).status_code == 413


def test_any_other_address_needs_a_token(cli, monkeypatch):
    monkeypatch.delenv("BEARINGDX_TOKEN", raising=False)
    monkeypatch.setattr(uvicorn, "run", lambda *arguments, **options: pytest.fail("must not listen"))
    assert "BEARINGDX_TOKEN" in cli("serve", "--host", "0.0.0.0").err
    guarded = client(token="a-long-secret-token")
    statuses = [
        guarded.post("/diagnose", json=SAMPLES, headers={"authorization": f"Bearer {token}"}).status_code
        for token in ("wrong", "a-long-secret-token")
    ]
    assert statuses == [401, 200]
    assert client().post("/diagnose", json=SAMPLES, headers={"origin": "https://other.invalid"}).status_code == 403
