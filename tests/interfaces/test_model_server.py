"""`azero serve` and its client."""

import contextlib
import json
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zmq
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from scipy.special import softmax

import azero
from azero import wire
from azero.base.errors import RunError, UserError
from azero.frontends.serving import batcher, server
from azero.frontends.serving.batcher import Batcher, Job
from azero.frontends.serving.shelf import Shelf
from azero.networks.model import Model
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero.wire import v1_pb2 as v1
from azero.wire.tokens import local_token
from support import ROOT
from support.boards import go
from support.models import legal_of, random_model, random_states
from support.processes import needs, wait_until
from support.servers import TOKEN, running

FOUR = "connect_four"
FEN = "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    four = random_model(load_game(FOUR), blocks=0)
    broken = four.with_weights({name: w * np.nan for name, w in four.weights.items()})
    models = {"four": four, "nan": broken, "five": random_model(go(5), blocks=0)}
    models["rook"] = random_model(load_game("chess"), blocks=0)
    for name, model in models.items():
        model.save(folder / f"{name}.safetensors")
    return {name: folder / f"{name}.safetensors" for name in models}


@pytest.fixture(scope="module")
def address(files):
    """Bare sockets know its token beforehand, and clients find it."""
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        patch.setattr(secrets, "token_hex", lambda _: TOKEN)
        listening = stack.enter_context(running(azero.serve, list(files.values())))
        patch.undo()
        yield listening.address


@pytest.fixture
def client(address):
    with azero.Client(address) as client:
        yield client


@pytest.fixture
def connect(address):
    """Makes bare sockets."""
    context = zmq.Context()

    def make(kind=zmq.REQ):
        made.append(own := context.socket(kind))
        own.rcvtimeo = 120_000
        own.connect(f"tcp://{address}")
        return own

    made = []
    yield make
    context.destroy(linger=0)


def search_request(number=0, positions=1, simulations=8):
    query = v1.Query(model="four", positions=[{}] * positions, simulations=simulations)
    return v1.Request(version=1, token=TOKEN, id=number, search=query).SerializeToString()


def test_evaluations_are_those_of_the_bare_network(client, files):
    game, model = load_game(FOUR), Model.load(files["four"])
    states = random_states(game, 300, longest=20)  # more than one request holds
    answers = client.evaluate("four", [state.history() for state in states])
    # The server may turn a position to its mirror image, so either one's output is right.
    encoder, network = model.bind(game)
    mirrored = [game.replay([6 - action for action in state.history()]) for state in states]
    expected = []
    for images, order in ((states, 1), (mirrored, -1)):
        positions, slots = encoder.encode(images, legal := legal_of(game, images))
        outputs = network(model.weights, encoder.inputs(positions))
        logits, values = np.asarray(outputs.logits), np.tanh(outputs.value_logit)
        policies = [softmax(logits[n, slots[legal.span(n)]])[::order] for n in range(len(images))]
        expected.append([[*policy, value] for policy, value in zip(policies, values, strict=True)])
    for state, answer, *either in zip(states, answers, *expected, strict=True):
        assert list(answer.actions) == state.legal_actions()
        assert any(np.allclose([*answer.policy, answer.value], one, atol=1e-4) for one in either)
        assert answer.action == answer.actions[np.argmax(answer.policy)]


def test_sixteen_clients_each_get_the_answers_of_a_local_search(address, files):
    game = load_game(FOUR)
    states = random_states(game, 48, seed=1, longest=20)

    def ask(number):
        with azero.Client(address) as client:
            sims = 8 + 8 * (number % 2)
            own = states[number::16]
            return [client.search("four", [s.history()], simulations=sims)[0] for s in own]

    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(ask, range(16)))
    local = [parse_player(f"{files['four']}:sims={n}", game).build(game) for n in (8, 16)]
    for number, answers in enumerate(replies):
        results = local[number % 2].analyse(states[number::16])
        for answer, result in zip(answers, results, strict=True):
            assert (answer.action, list(answer.visits)) == (result.action, result.visits.tolist())
            assert answer.value == pytest.approx(result.value, abs=1e-4)


def test_requests_share_calls_to_the_network_and_none_starves(files, monkeypatch):
    loaded, work, calls = Shelf([files["four"]]).load("four"), Batcher(), []
    evaluate = loaded.evaluator.evaluate
    monkeypatch.setattr(
        loaded.evaluator, "evaluate", lambda s, legal: calls.append(len(s)) or evaluate(s, legal)
    )
    states = random_states(loaded.game, 200, longest=6)
    work.jobs += [Job(loaded, [state], None) for state in states[:16]]
    assert (len(work.step()), calls) == (16, [16])

    work.jobs.append(large := Job(loaded, states, 8))
    work.step()
    work.jobs.append(small := Job(loaded, states[:1], 8))
    while not (ended := work.step()):
        pass
    assert ended == [small]
    assert len(large.results) < 100
    assert max(calls) == batcher.MAX_SEARCHES


def test_positions_may_be_set_up_and_written_in_notation(client):
    (mate,) = client.search("rook", [{"start": FEN}], simulations=200, notation=True)
    assert (mate.move, mate.value, mate.proven) == ("Ra8#", 1, True)
    assert mate.moves[list(mate.actions).index(mate.action)] == "Ra8#"
    written, numbered = client.evaluate("four", [["4", "1"], [3, 0]])
    assert written == numbered


def test_the_remote_player_plays_as_the_model_does(address, files):
    remote = f"remote:address={address},model=four,sims=4"
    options = {"games": 6, "seed": 3}
    azero.match(FOUR, remote, "random", save="remote.jsonl", **options)
    azero.match(FOUR, f"{files['four']}:sims=4", "random", save="local.jsonl", **options)
    played = [
        [json.loads(line)["actions"] for line in Path(name).read_text().splitlines()]
        for name in ("remote.jsonl", "local.jsonl")
    ]
    assert played[0] == played[1]
    assert len(played[0]) == 6


@pytest.mark.parametrize(
    ("name", "model", "start", "moves"),
    [
        ("chess", "rook", FEN, ["Ra2", "h6"]),
        ("go(board_size=5)", "five", "komi=0.5 black=B2,D4,C3 white=A1 mover=W", ["C2"]),
        ("go(board_size=5)", "five", "", ["C2", "pass"]),
    ],
)
def test_the_remote_player_sends_a_set_up_position(address, files, name, model, start, moves):
    game = load_game(name)
    state = game.initial_state(start)
    for move in moves:
        state.apply_action(game.parse_action(state, move))
    advice = []
    for player in (f"remote:address={address},model={model},sims=0", f"{files[model]}:sims=0"):
        with parse_player(player, game).build(game) as built:
            advice += built.advise([state], [])
    assert advice[0].actions.tolist() == advice[1].actions.tolist()
    assert advice[0].value == pytest.approx(advice[1].value, abs=1e-5)


def test_a_run_is_followed_and_a_checkpoint_is_not(run):
    with running(azero.serve, ".") as listening, azero.Client(listening.address) as client:
        listed = {model.name: (model.steps, model.follows) for model in client.models()}
        assert (listed["run"], listed["run@20"]) == ((40, True), (20, False))
        assert "tic_tac_toe/pretrained" in listed
        (early,), (before,) = (client.evaluate(name, [[0]]) for name in ("run@20", "run"))
        assert (early != before, client.steps) == (True, 40)

        older = Model.load(run.checkpoint(20) / run.model.name)
        older.with_weights(older.weights, steps=60).save(run.model)
        assert (client.evaluate("run", [[0]]), client.steps) == ([early], 60)
        shutil.copytree(run.path, "later")
        shutil.rmtree(run.path)
        assert client.evaluate("later@40", [[0]]) == [before]
        with pytest.raises(UserError, match="unknown model"):
            client.evaluate("run", [[0]])


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"positions": [[3], [3, 99]]}, r"position 2: move 2 \(action 99\) is illegal"),
        ({"positions": [[-1]]}, "is illegal"),
        ({"positions": [["9"]]}, "not a legal move"),
        ({"positions": [[0, 1, 0, 1, 0, 1, 0]]}, "the game is over"),
        ({"positions": [{"start": "x"}]}, "cannot start from a set-up"),
        ({"positions": [{"start": "x" * 2**18}]}, "limit of 256 KB"),
        ({"positions": [[0] * 4001]}, "limit of 4,000"),
        ({"positions": [3, 3]}, "list of positions"),
        ({"simulations": 10_001}, "limit of 10,000"),
        ({"simulations": -1}, "bad request"),
        ({"model": "fuor"}, "Did you mean 'four'"),
        ({"model": "pretrained"}, "name the game"),
        ({"model": "gtp:cmd=touch made"}, "unknown model"),
        ({"game": "chess"}, "plays connect_four, not chess"),
        ({"game": "connect_four(rows=1000)"}, "from 1 to 32"),
        ({"game": "dots_and_boxes(num_rows=20,num_cols=20)"}, "limit of 400 moves"),
        ({"game": "hex(board_size=5000)"}, "no parameter of hex"),
        ({"game": "efg_game(filename=mine.efg)"}, "unknown game"),
        ({"game": "connect_four(rows=a(filename=mine.efg))"}, "plain number"),
        ({"model": "five", "positions": [{"start": "komi=1.2.3 black= white= mover=B"}]}, "set-up"),
    ],
)
def test_a_bad_request_is_explained(client, asked, reason):
    with pytest.raises(UserError, match=reason):
        client.search(**{"model": "four", "positions": [[]], "simulations": 1} | asked)
    assert len(client.evaluate("four", [[]])) == 1


def test_a_path_is_no_name_for_a_model(client, files):
    with pytest.raises(UserError, match="unknown model"):
        client.evaluate(str(files["four"]), [[]])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\xff" * 50, "no Request"),
        (v1.Request(token=TOKEN).SerializeToString(), "speaks version 1, not 0"),
        (v1.Request(version=2, token=TOKEN, list_models={}).SerializeToString(), "not 2"),
        (v1.Request(version=1, token=TOKEN).SerializeToString(), "none of"),
        (search_request(positions=257), "limit of 256"),
    ],
    ids=range(5),
)
def test_a_malformed_message_is_explained(connect, data, reason):
    (sender := connect()).send(data)
    error = v1.Response.FromString(sender.recv()).error
    assert error.code == v1.Error.BAD_REQUEST
    assert reason in error.message


def test_an_oversized_message_ends_only_its_own_connection(connect, client):
    assert client.models()
    sender = connect(zmq.DEALER)
    departures = sender.get_monitor_socket(zmq.EVENT_DISCONNECTED)
    sender.send(bytes(wire.MAX_MESSAGE_BYTES + 1))
    assert departures.poll(120_000)
    assert len(client.search("four", [[]], simulations=2)) == 1


def test_a_greedy_client_is_held_back_and_its_work_ends_with_it(connect, client, monkeypatch):
    cancelled, cancel = [], Batcher.cancel
    monkeypatch.setattr(Batcher, "cancel", lambda *both: cancelled.append(cancel(*both)))
    greedy = connect(zmq.DEALER)
    for number in range(server.MAX_OPEN_EACH + 1):
        greedy.send(search_request(number, positions=256, simulations=10_000))
    refusal = v1.Response.FromString(greedy.recv())
    assert (refusal.id, refusal.error.code) == (server.MAX_OPEN_EACH, v1.Error.BUSY)
    assert len(client.evaluate("four", [[]])) == 1
    greedy.close(linger=0)
    wait_until(lambda: len(cancelled) == server.MAX_OPEN_EACH)
    assert len(client.search("four", [[]], simulations=2)) == 1


def test_a_client_that_left_while_the_server_was_busy_leaves_no_work(address, client, monkeypatch):
    counts, step = [], Batcher.step

    def slow_step(batcher):
        counts.append(len(batcher.jobs))
        if len(counts) == 1:
            with zmq.Context() as context, context.socket(zmq.DEALER) as hasty:
                hasty.connect(f"tcp://{address}")
                hasty.send(search_request(positions=256, simulations=10_000))
                hasty.close(linger=-1)
        return step(batcher)

    assert client.models()
    monkeypatch.setattr(Batcher, "step", slow_step)
    wait_until(lambda: len(counts) > 2 and not counts[-1], seconds=30)
    assert len(client.search("four", [[]], simulations=2)) == 1


def test_a_model_that_is_loading_holds_up_no_other_client(address, client, monkeypatch):
    assert client.search("four", [[]], simulations=2)
    began, release, load = threading.Event(), threading.Event(), Shelf.load

    def slow_load(*arguments):
        began.set()
        release.wait()
        return load(*arguments)

    monkeypatch.setattr(Shelf, "load", slow_load)
    with azero.Client(address) as other, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(other.evaluate, "four", [[0]], game=f"{FOUR}(rows=5)")
        try:
            assert began.wait(120)
            assert client.search("four", [[3]], simulations=2)
            assert not waiting.done()
        finally:
            release.set()
        assert len(waiting.result()[0].policy) == 7


def test_a_half_sent_message_is_timed_out_and_an_idle_client_is_not(monkeypatch):
    """The bytes are those of ZeroMQ's specification, RFC 37."""
    monkeypatch.setattr(server, "SILENT_SECONDS", 1.5)
    greeting = b"\xff" + bytes(8) + b"\x7f\x03\x01" + b"NULL".ljust(52, b"\0")
    ready = b"\x05READY\x0bSocket-Type\0\0\0\x06DEALER"
    opened = greeting + bytes([4, len(ready)]) + ready
    with running(azero.serve) as listening, azero.Client(listening.address) as idle:
        assert idle.models()
        for half in (None, b"\x00\x64half", b"\x01\x04more"):  # of a greeting, frame or message
            peer = socket.create_connection(("127.0.0.1", listening.port), 120)
            with peer, peer.makefile("rb") as incoming:
                peer.sendall(opened if half else greeting[:20])
                if half:
                    assert b"READY" in incoming.read(72)
                    peer.sendall(half)
                assert (b"PING" in incoming.read()) == bool(half)  # which reads until it is closed
        assert not idle._line.is_broken()


@pytest.mark.parametrize("kind", ["evaluate", "search"])
def test_a_broken_model_fails_alone(client, kind):
    with pytest.raises(RunError, match="NaN"):
        getattr(client, kind)("nan", [[]] * 40)
    assert len(getattr(client, kind)("four", [[]])) == 1


def test_a_client_tells_a_silent_server_from_one_that_has_gone_and_goes_on():
    with zmq.Context() as context, ThreadPoolExecutor(1) as pool:
        mock = context.socket(zmq.ROUTER)
        address = f"127.0.0.1:{mock.bind_to_random_port('tcp://127.0.0.1')}"
        with azero.Client(address) as client:
            asked = pool.submit(client.models)
            mock.recv_multipart()
            with pytest.raises(RunError, match="not answered in 1 s"):
                azero.Client(address, timeout=1).models()
            mock.close(linger=0)
            assert "has gone" in str(asked.exception())
            for _ in range(2):
                with running(azero.serve, port=int(address.partition(":")[2])) as listening:
                    assert len(client.models()) == len(listening.models)
                wait_until(client._line.is_broken)
            client._timeout = 0.1
            with pytest.raises(RunError, match="has gone"):
                client.models()


def test_on_loopback_only_the_users_own_clients_find_the_token(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(own := tmp_path / "own"))
    with running(azero.serve) as listening, azero.Client(f"localhost:{listening.port}") as client:
        assert client.models()
        (file,) = own.glob("azero/*")
        assert file.stat().st_mode & 0o777 == 0o600
        assert local_token(f"192.0.2.1:{listening.port}") == ""
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another"))
        with pytest.raises(UserError, match="token is missing"):
            client.models()
    assert not file.exists()


def test_a_client_may_start_before_its_server(monkeypatch):
    monkeypatch.setattr("azero.wire.client._CONNECT_SECONDS", 120)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with azero.Client(f"127.0.0.1:{port}") as client, ThreadPoolExecutor(1) as pool:
        asked = pool.submit(client.models)
        wait_until(lambda: client._line)
        with running(azero.serve, port=port) as listening:
            assert len(asked.result()) == len(listening.models)


def test_unfinished_messages_keep_no_client_out(address, client):
    with contextlib.ExitStack() as stack:
        for _ in range(130):
            sender = socket.create_connection(("127.0.0.1", int(address.partition(":")[2])))
            stack.enter_context(sender).sendall(b"\xff")
        assert client.models()


def test_a_token_is_checked(monkeypatch):
    with running(azero.serve, token=TOKEN) as listening:
        for token in ("", TOKEN[::-1], "é"):
            client = azero.Client(listening.address, token)
            with client, pytest.raises(UserError, match="token is missing or wrong"):
                client.models()
        monkeypatch.setenv("AZERO_TOKEN", TOKEN)
        with azero.Client(listening.address) as client:
            assert [model.name for model in client.models()] == listening.models


@pytest.mark.parametrize("command", ["serve", "ui"])
def test_a_server_that_cannot_start_says_why(refused, command):
    assert "needs a token" in refused(command, "--host=0.0.0.0")
    assert "needs a token" in refused(command, "--host=")
    assert "16 to 200" in refused(command, "--token=short")
    assert "--port" in refused(command, "--port=70000")
    assert "there is no run" in refused(command, "missing")
    Path("notes.txt").write_text("text")
    assert "not an azero model" in refused(command, "notes.txt")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refused(command, f"--port={taken.getsockname()[1]}")


def test_ratings_follow_the_model_behind_a_remote_player():
    def publish(seed):
        random_model(load_game(FOUR), seed, blocks=0).save("served.safetensors")

    publish(0)
    with running(azero.serve, "served.safetensors") as listening:
        players = [f"remote:address={listening.address},model=served,sims=0", "random"]
        assert [azero.rate(FOUR, players, games=2).new_games for _ in range(2)] == [2, 0]
        publish(1)
        assert azero.rate(FOUR, players, games=2).new_games == 2
        with pytest.raises(UserError, match="has changed during the tournament"):
            azero.rate(FOUR, players, games=40, report=lambda *_: publish(0))
        assert azero.rate(FOUR, players, games=2).new_games == 0
        publish(1)
        assert azero.rate(FOUR, players, games=40).new_games == 6


def test_a_remote_player_that_cannot_play_is_refused(refused, address):
    def reason(options):
        return refused("match", "tic_tac_toe", f"remote:{options}", "random")

    assert "plays connect_four" in reason(f"address={address},model=four")
    assert "HOST:PORT" in reason("address=ipc:///tmp/x")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "no server" in reason(f"address=127.0.0.1:{silent.getsockname()[1]},timeout=0.1")


@needs("protoc")
def test_the_published_file_is_all_that_a_client_needs(connect, tmp_path):
    def protoc(*flags, data=b""):
        command = ["protoc", *flags, "azero/wire/v1.proto"]
        return subprocess.run(command, input=data, cwd=ROOT, capture_output=True, check=True).stdout

    text = b"""version: 1 id: 7 search {
        model: "four" simulations: 50 positions { moves: ["1", "2", "1", "2", "1", "2"] } }"""
    text += f' token: "{TOKEN}"'.encode()
    (sender := connect()).send(protoc("--encode=azero.v1.Request", data=text))
    reply = protoc("--decode=azero.v1.Response", data=sender.recv()).decode()
    assert reply.startswith('id: 7\nanswers {\n  answers {\n    move: "1"\n    value: 1\n')
    protoc(f"--descriptor_set_out={tmp_path / 'set'}")
    (published,) = FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    for field in (field for message in published.message_type for field in message.field):
        field.ClearField("json_name")
    assert published == FileDescriptorProto.FromString(v1.DESCRIPTOR.serialized_pb)


def test_the_command_serves_a_client_without_jax_and_stops_on_a_signal():
    command = [sys.executable, "-m", "azero", "serve", "--port=0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = json.loads(process.stdout.readline())["address"]
            program = f"""
import sys, azero, azero.players.remote
print(len(azero.Client({address!r}).models()), {{"jax", "ray", "numba"}} & set(sys.modules))"""
            reply = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        finally:
            process.send_signal(signal.SIGTERM)
    assert reply.stdout == f"{len(azero.list_models().models)} set()\n", reply.stderr
    assert process.returncode == 130
