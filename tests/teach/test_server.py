"""The command and its server, through real sockets."""

import http.client
import json
import shlex
import socket
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

import pytest
from classroom import PATIENCE, Server
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import fewtrials as ft
from fewtrials.cli import application
from fewtrials.teach import server as serving

CAR = "fewtrials/MountainCar-v0"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = Server(tmp_path_factory.mktemp("lesson"), CAR, "--out", "lesson.ft")
    yield started
    started.kill()


def fetch(server, path, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, PATIENCE)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.read()
        return response


@contextmanager
def page(server, address=None, origin="own"):
    address = (address or server.address).replace("http", "ws") + "socket?tab=test"
    origin = f"http://127.0.0.1:{server.port}" if origin == "own" else origin
    with connect(address, origin=origin, proxy=None, max_queue=None) as connection:
        yield connection


def hear(connection, kind):
    while (message := json.loads(connection.recv(PATIENCE)))["type"] != kind:
        pass
    return message


def step(connection):
    connection.send(json.dumps({"type": "step"}))
    return hear(connection, "frame")


def press_on(frame, key):
    seen = {"rows": [frame["row"]], "appeared": [1], "left": [0], "stamp": frame["stamp"]}
    return json.dumps({"type": "press", "key": key, "good": True} | seen)


def command(*arguments):
    return CliRunner().invoke(application(), list(arguments))


def test_a_request_needs_the_token_our_host_and_no_foreign_origin(server):
    home = urlsplit(server.address).path
    assert urlsplit(server.address).hostname == "127.0.0.1"
    assert "default-src 'none'" in fetch(server, home).headers["Content-Security-Policy"]
    assert fetch(server, home, Host="localhost:9000").status == 200  # the near end of a tunnel
    assert fetch(server, home[:-1]).headers["Location"] == server.address
    for path in ("/", "/main.js", home[:-2] + "/", "/%ff/", f"/x{home}"):
        assert fetch(server, path).status == 403
    for host in ("elsewhere.example", "127.0.0.1.elsewhere.example", "192.0.2.1", "[", ""):
        assert fetch(server, home, Host=host).status == 403
    assert fetch(server, home, Origin="http://elsewhere.example").status == 403
    assert fetch(server, f"{home}../server.py").status == 404


@pytest.mark.parametrize("origin", [None, "null", "http://elsewhere.example", "http://127.0.0.1:1"])
def test_a_socket_from_another_origin_is_refused(server, origin):
    with pytest.raises(InvalidStatus, match="403"), page(server, origin=origin):
        pass


def test_a_socket_without_the_token_is_refused(server):
    with pytest.raises(InvalidStatus, match="403"), page(server, server.address[:-2] + "/"):
        pass


@pytest.mark.parametrize(
    ("sent", "code"), [(["x" * 20_000], 1009), (['{"type": "release"}'] * 5000, 1008)]
)
def test_an_oversized_message_or_a_flood_ends_only_that_connection(server, sent, code):
    with page(server) as connection:
        with suppress(ConnectionClosed):
            for text in sent:
                connection.send(text)
        with pytest.raises(ConnectionClosed) as closed:
            hear(connection, "nothing")
    assert closed.value.rcvd is None or closed.value.rcvd.code == code
    with page(server) as connection:
        assert hear(connection, "seat")["yours"]
        for malformed in ("{", b"\x00\xff", '{"type": "steer", "action": 3}'):
            connection.send(malformed)
            hear(connection, "refused")
        connection.send(press_on(step(connection), f"after-{code}"))
        hear(connection, "saved")
    assert server.run().presses[-1].key == f"after-{code}"


def test_a_killed_server_loses_no_acknowledged_press_and_doubles_none(serve, tmp_path, monkeypatch):
    first = serve(CAR, "--out", "lesson.ft")
    with page(first) as connection:
        hear(connection, "seat")
        frame = step(connection)
        presses = {f"key-{n}": press_on(frame, f"key-{n}") for n in range(60)}
        for text in presses.values():
            connection.send(text)
        acknowledged = [hear(connection, "saved")["key"] for _ in range(10)]
        first.kill()
    assert [press.key for press in first.run().presses][:10] == acknowledged

    second = serve("lesson.ft", "--json")
    with page(second) as connection:
        for text in presses.values():
            connection.send(text)
            hear(connection, "saved")
        said = second.interrupt()
        assert "has ended" in hear(connection, "farewell")["text"]
    assert (second.process.returncode, json.loads(said.splitlines()[-1])["presses"]) == (0, 60)
    assert [press.key for press in second.run().presses] == list(presses)

    monkeypatch.chdir(tmp_path)
    trained = command("train", CAR, "--advice", "lesson.ft", "--agent", "sarsa", "--steps", "1")
    assert trained.exit_code == 0, trained.output
    assert ft.load("mountaincar-v0.ft").step_log.action.tolist() == [frame["action"]]


def test_the_printed_commands_go_on_with_the_same_task(serve, tmp_path, monkeypatch):
    server = serve(CAR, "--env-kwarg", "max_episode_steps=7", "--aim", "Up the hill.")
    with page(server) as connection:
        hear(connection, "seat")
        connection.send(press_on(step(connection), "key"))
        hear(connection, "saved")
    said = server.interrupt().splitlines()[-2:]
    teach, train = (shlex.split(line.partition(" fewtrials ")[2]) for line in said)
    assert teach == ["teach", "mountaincar-v0.ft", "--aim", "Up the hill."]
    monkeypatch.chdir(tmp_path)
    trained = command(*train, "--agent", "sarsa", "--out", "trained.ft")
    assert trained.exit_code == 0, trained.output
    assert server.run("trained.ft").episode_log.length.tolist() == [7] * 20


def test_a_lesson_with_no_step_and_no_given_name_leaves_no_file(serve, tmp_path):
    server = serve(CAR)
    assert (tmp_path / "mountaincar-v0.ft").exists()
    assert "nothing was saved" in server.interrupt()
    assert not list(tmp_path.iterdir())


def test_a_busy_port_gives_way_to_another_unless_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        monkeypatch.setattr(serving, "PORT", port := busy.getsockname()[1])
        with serving.listen("127.0.0.1", None) as other:
            assert other.getsockname()[1] != port
        with pytest.raises(ft.FewtrialsError, match=f"Port {port} is in use"):
            serving.listen("127.0.0.1", port)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["Pendulum-v1"], "continuous"),
        (["missing.ft"], "There is no run file"),
        ([CAR, "--step-ms", "1"], "at least 30"),
        ([CAR, "--action-names", "a,b"], "has 3 actions"),
        ([CAR, "--host", ""], "--host is empty"),
        ([CAR, "--agent", "sarsa"], "teaches the agent 'tamer'"),
        ([CAR, "--out", "trained.ft"], "exists"),
        (["trained.ft", "--out", "copy.ft"], "holds no lesson"),
        (["trained.ft", "--replay"], "nothing to replay"),
        (["trained.ft", "--seed", "1"], "keeps its settings"),
    ],
)
def test_a_mistake_is_named_and_touches_no_file(arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ft.train(CAR, steps=0, agent="sarsa", out="trained.ft").close()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = command("teach", "--port", "0", *arguments)
    assert (result.exit_code, words in result.output) == (2, True), result.output
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
