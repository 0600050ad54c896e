"""What our own server refuses, and how it starts and stops."""

import json
import socket
import sys
from contextlib import redirect_stdout

import pytest
from typer.testing import CliRunner

from gbald.campaign import Campaign
from gbald.cli import build_app
from gbald.cli.label import open_page
from served import Server, until

pytest.importorskip("uvicorn")
pytest.importorskip("starlette")
TAB = {"tab": "t", "name": "ann", "review": False}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Server("demo", "--label", cwd=tmp_path_factory.mktemp("demo")) as server:
        server.folder = server.cwd / "gbald-demo"
        yield server


def test_the_page_comes_under_a_strict_policy(demo):
    page = demo.request(demo.path)
    assert page.status == 200
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert demo.request(demo.path + "main.js").headers.get_content_type() == "text/javascript"
    assert demo.request(demo.path + "image/3").data.startswith(b"\xff\xd8")


@pytest.mark.parametrize("prefix", ["/", "/" + "0" * 32 + "/", "//", "/%C3%A9/"])
@pytest.mark.parametrize("route", ["", "main.js", "image/3", "overview"])
def test_every_request_needs_the_token(demo, prefix, route):
    response = demo.request(prefix + route, b"{}" if route == "overview" else None)
    assert response.status == 403
    assert demo.path.strip("/").encode() not in response.data


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "["},
    ],
)
def test_other_origins_and_hosts_are_refused(demo, headers):
    body = json.dumps(TAB | {"key": "k", "row": 1, "label": "one", "added": []})
    assert demo.request(demo.path + "answer", body, headers).status in (400, 403)
    assert Campaign(demo.folder).export()["row"] == []


@pytest.mark.parametrize(
    "route",
    [
        "../routes.py",
        "%2e%2e/routes.py",
        "campaign.sqlite",
        "page.json",
        "image/../../campaign.sqlite",
        "image/0000.png",
        "image/-1",
        "image/1797",
        "image/" + "9" * 30,
    ],
)
def test_no_other_file_is_served(demo, route):
    assert demo.request(demo.path + route).status == 404


def test_a_file_in_an_images_place_is_not_served(demo):
    (demo.folder / "digits" / "0007.png").write_text("a secret")
    response = demo.request(demo.path + "image/7")
    assert response.status == 404
    assert b"secret" not in response.data


def test_large_requests_are_refused(demo):
    assert demo.request(demo.path + "search", b"", {"Content-Length": "70000"}).status == 413
    assert demo.request(demo.path + "search", b"", {"Transfer-Encoding": "chunked"}).status == 411


@pytest.mark.parametrize(
    "body",
    [
        "",
        "[]",
        "{}",
        json.dumps(TAB | {"key": "k", "row": "1", "label": "one", "added": []}),
        json.dumps(TAB | {"key": "k", "row": -1, "label": "one", "added": []}),
        json.dumps(TAB | {"key": "k", "row": 1, "label": {"a": 1}, "added": []}),
        json.dumps(TAB | {"key": "k", "row": 1, "label": "ten", "added": ["ten"]}),
        json.dumps(TAB | {"key": "k", "row": 1, "label": "one", "added": [], "name": " "}),
        json.dumps(TAB | {"key": "k", "row": 10**30, "label": "one", "added": []}),
        json.dumps(TAB | {"key": "k", "row": True, "label": "one", "added": []}),
        json.dumps(TAB | {"key": "k", "row": 1, "label": [["one"]], "added": []}),
        json.dumps(TAB | {"key": "k", "row": 1, "label": "\ud800", "added": []}),
        json.dumps(TAB | {"key": "k", "row": 1, "label": float("nan"), "added": []}),
        json.dumps({"\ud800": 1}),
        pytest.param("[" * 60_000, id="deep lists"),
        pytest.param('{"label":' * 6000, id="deep objects"),
        pytest.param('{"label":' + "[" * 600 + "]" * 600 + "}", id="a deep label"),
        b"\xff\xfe{",
    ],
)
def test_bad_answers_get_a_message(demo, body):
    response = demo.request(demo.path + "answer", body)
    assert (response.status, bool(response.data)) == (400, True)
    assert Campaign(demo.folder).export()["row"] == []


def test_a_damaged_file_is_not_the_answers_fault(demo):
    path = demo.folder / "campaign.sqlite"
    whole = path.read_bytes()
    path.write_bytes(b"x" * len(whole))
    body = json.dumps(TAB | {"key": "k", "row": 1, "label": "one", "added": []})
    response = demo.request(demo.path + "answer", body)
    path.write_bytes(whole)
    assert (response.status, b"damaged" in response.data) == (503, True)


def test_a_file_starts_a_campaign_that_goes_on_at_the_same_link(make_campaign, tmp_path):
    make_campaign()
    with Server("label", tmp_path / "pool.csv", "--classes", "left,right") as server:
        link, row = server.link, until(lambda: server.call("hand", **TAB)["items"])[0]["row"]
        server.call("answer", **TAB, key="k", row=row, label="left", added=[])
        server.stop()
        status = Campaign(tmp_path / "pool.csv.campaign").status()
        assert (status.labeled, status.pending) == (1, 0)
        server.start()
        assert (server.link, server.call("overview")["labeled"]) == (link, 1)


def test_every_command_takes_the_name_that_label_took(make_campaign, tmp_path, monkeypatch):
    make_campaign()
    monkeypatch.setattr("gbald._web.serve", lambda *_, **__: None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sheet.csv").write_text("id,label\nr0,left\n")
    commands = [
        "label",
        "next -n 2",
        "teach sheet.csv",
        "status",
        "release --all",
        "classes",
        "export",
    ]
    for name, *words in map(str.split, [*commands, "backup copy.sqlite"]):
        result = CliRunner().invoke(build_app(), [name, "pool.csv", *words])
        assert result.exit_code == 0, result.output
    assert Campaign("pool.csv.campaign").export()["label"] == ["left"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_the_token_is_in_no_argument_and_no_file_that_others_can_read(make_campaign, monkeypatch):
    folder, opened, modes = make_campaign().folder, [], {}
    (folder / "page.json").write_text(json.dumps({"version": 1, "token": (token := "ab" * 16)}))
    (folder / "page.json").chmod(0o644)

    def while_serving(*_):
        until(lambda: opened)
        for path in folder.iterdir():
            if token.encode() in path.read_bytes():
                modes[path.as_uri()] = path.stat().st_mode & 0o777

    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("uvicorn.Server.run", while_serving)
    monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
    with (folder / "server.log").open("w") as log, redirect_stdout(log):
        (folder / "server.log").chmod(0o644)
        open_page(folder, browser=True, port=0)
    assert token not in opened[0]
    assert (opened[0] in modes, list(modes.values())) == (True, [0o600] * 3)


def test_a_busy_port_and_a_damaged_token_are_named(make_campaign):
    folder = make_campaign().folder
    with socket.create_server(("127.0.0.1", 0)) as busy:
        words = ["label", str(folder), "--no-browser", "--port", str(busy.getsockname()[1])]
        assert "pass another --port" in CliRunner().invoke(build_app(), words).output
        (folder / "page.json").write_text('{"version": 1, "token": ""}')
        assert "page.json is damaged" in CliRunner().invoke(build_app(), words).output


def test_only_init_advises_sheets(make_campaign, tmp_path, monkeypatch):
    make_campaign()
    monkeypatch.setattr("gbald._web.serve", lambda *_, **__: None)
    pool = str(tmp_path / "pool.csv")
    for words in (["label", pool], ["init", str(tmp_path / "run"), pool]):
        output = CliRunner().invoke(build_app(), words).output
        assert ("Started" in output, "gbald next" in output) == (True, words[0] == "init")
