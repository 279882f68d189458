import http.client
import subprocess
from datetime import timedelta

import pytest
import requests
from history import fill
from making import finding, seen

from gridpatrol.monitoring.sensors import store_readings
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage import schema
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records
from gridpatrol_console.users import add_user


def test_a_missing_login_is_refused_everywhere(serve, yard):
    add_user(yard.out / "users", "ann", "a long password")
    assert (yard.out / "users").stat().st_mode & 0o077 == 0
    root = serve(yard.out, "--site", yard.site, "--users", yard.out / "users")
    token = requests.post(f"{root}/api/login", json={"name": "ann", "password": "a long password"}).json()["token"]
    user = {"authorization": f"Bearer {token}"}
    paths = requests.get(f"{root}/api/openapi.json", headers=user).json()["paths"]
    assert len(paths) > 12
    for path, method in (
        (path, method) for path, methods in paths.items() if path != "/api/login" for method in methods
    ):
        assert requests.request(method, root + path, headers={"authorization": "Bearer x"}).status_code == 401
    for path in ("/", "/report", "/readings.csv", "/map", "/login/../assets"):
        answer = requests.get(root + path)
        assert ("<h1>Log in" in answer.text, "Rendered yard" in answer.text) == (True, False)
    login = {"name": "ann", "password": "a long password"}
    assert (
        requests.post(f"{root}/login?to=//example.org", login, allow_redirects=False).headers["location"]
        == "/example.org"
    )
    add_user(yard.out / "users", "ann", "another long password")
    assert requests.get(f"{root}/api/alerts", headers=user).status_code == 401
    assert [requests.post(f"{root}/api/login", json=login).status_code for _ in range(11)] == [401] * 10 + [429]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "192.0.2.1"], "needs a login"),
        (["--allow-host", "yard.example"], "needs a login"),
        (["--host", "192.0.2.1", "--users", "u"], "--tls"),
    ],
)
def test_it_does_not_start_beyond_loopback_unprotected(command, tmp_path, options, cause):
    status, _, error = command("serve", tmp_path / "no-records", *options)
    assert (status, cause in error) == (2, True)


def test_https(serve, yard):
    key, certificate = yard.out / "key.pem", yard.out / "certificate.pem"
    words = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=console -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*words.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    assert requests.get(serve(yard.out, "--tls", certificate, key), verify=certificate).ok


def test_a_foreign_host_and_a_cross_site_post_are_refused(serve, yard):
    root = serve(yard.out)
    for host in ("yard.example", "127.0.0.1.example", "yard.example@127.0.0.1", "[::"):
        assert requests.get(f"{root}/api/alerts", headers={"host": host}).status_code == 400
    name = requests.get(f"{root}/api/alerts").json()[0]["id"]
    foreign = (
        {"origin": "http://yard.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "same-site"},
    )
    for headers in foreign:
        assert (
            requests.post(f"{root}/alerts/{name}/dismiss", {"by": "x", "why": "x"}, headers=headers).status_code == 403
        )


def test_without_logins_only_the_printed_token_allows_changes(serve, yard):
    root = serve(yard.out)
    alert = requests.get(f"{root}/api/alerts").json()[0]
    place, token = f"{root}/api/alerts/{alert['id']}", serve.link.partition("token=")[2]
    for headers in ({}, {"authorization": "Bearer wrong"}):
        assert requests.post(f"{place}/acknowledge", json={"by": "x"}, headers=headers).status_code == 401
    assert "the link that" in requests.post(f"{root}/alerts/{alert['id']}/acknowledge", {"by": "x"}).text

    def post(verb, **body):
        return requests.post(f"{place}/{verb}", json={"by": "x"} | body, headers={"authorization": f"Bearer {token}"})

    assert post("resolve").status_code == 422
    assert "has got worse" in post("dismiss", why="a lamp", version="general/firm/40").json()["detail"]
    assert post("dismiss", why="a lamp", version=alert["version"]).json()["state"] == "dismissed"
    assert post("reopen").json()["state"] == "open"


def test_no_url_reaches_a_file_outside_the_evidence(serve, yard):
    (yard.out / "secret.annotated.jpg").write_text("hunter2")
    with Records.open(yard.out).writing() as connection:
        row = {"at": utc_now(), "size": 1, "has_photo": False}
        connection.execute(
            schema.evidence.insert(),
            [row | {"id": "../secret", "raw_type": "tiff"}, row | {"id": "a", "raw_type": "/../../records.sqlite"}],
        )
    connection = http.client.HTTPConnection(serve(yard.out).removeprefix("http://"))
    climbs = "../secret", "..%2Fsecret", "%2e%2e%2fsecret", "..\\secret", "a"
    for path in [
        *(f"/api/evidence/{name}/{part}" for name in climbs for part in ("picture", "raw")),
        "/static/../app.py",
        "/static/%2e%2e/app.py",
    ]:
        connection.request("GET", path)
        answer = connection.getresponse()
        assert (answer.status, b"hunter2" in answer.read()) == (404, False)


def test_every_page_on_both_databases(serve, yard, records, place):
    fill(records, yard.site, 1, utc_now() - timedelta(days=2))
    Recorder(records).add(seen(finding(asset="a/b c")), utc_now())
    shared = {
        "asset": "a/b c",
        "phase": None,
        "part": None,
        "quantity": "oil",
        "unit": None,
        "screened": None,
        "limit": 90,
    }
    with records.writing() as connection:
        many = [shared | {"id": str(n), "at": utc_now() - timedelta(hours=n), "value": n % 7} for n in range(500)]
        store_readings(connection, many, "r1", utc_now(), trend=False)
    root = serve(place, "--site", yard.site)

    def get(path, **query):
        answer = requests.get(root + path, query)
        assert answer.ok, answer.text
        return answer

    assert get("/").text.count("No record.") == 2
    for alert in get("/api/alerts").json():
        get(f"/alerts/{alert['id']}")
        assert (
            get(f"/api/evidence/{get('/api/alerts/' + alert['id']).json()['evidence']}/picture").content[:2]
            == b"\xff\xd8"
        )
    assert "a sample of the readings" in get("/asset", id="a/b c").text
    assert "CT-103 C" in get("/asset", id="CT-101").text
    (latest,) = get("/api/asset", id="a/b c").json()["latest"]
    assert len(get("/api/readings", asset="a/b c", series=latest["series"]).json()) == 500
    assert {point["id"]: point["grade"] for point in get("/api/points").json()}["bay-1"] == "unknown"
    patrol = get("/api/patrols").json()[0]["id"]
    assert "it cannot be reached" in get(f"/patrols/{patrol}").text
    assert "it cannot be reached" in get("/report", patrol=patrol).text
    assert len(get("/readings.csv").text.splitlines()) > 500
    assert [asset["id"] for asset in get("/api/assets", search="ct-30").json()] == ["CT-301", "CT-302", "CT-303"]
    assert len(get("/api/plan", days=2).json()) == 6
    assert all(get(path).text for path in ("/map", "/patrols", "/?state=closed", "/asset?id=nobody"))
