"""A model outside a match: exported, loaded in Python, and named by a URL."""

import functools
import hashlib
import http.server
import json
import shutil
import threading
from pathlib import Path

import fsspec
import numpy as np
import onnx
import pytest

import azero
from azero.inference.onnx_session import Session
from azero.networks.model import Model
from azero.networks.onnx_graphs import balanced_rounding
from azero.plugins.catalogue import game_classes
from azero.plugins.registry import load_game
from azero.storage import library
from support.models import random_model

TTT = "tic_tac_toe"


def exported(folder):
    graph, card = onnx.load(folder / "model.onnx"), json.loads((folder / "model.json").read_text())
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} == {""}
    return Session(graph), card, dict(np.load(folder / "vectors.npz"))


@pytest.mark.parametrize("name", library.shipped())
def test_a_shipped_model_reproduces_its_vectors_in_any_batch(name):
    session, card, vectors = exported(azero.export_model(name, out="out").out)
    outputs = ["logits", "value", *(["wdl"] if name == "chess/pretrained" else [])]
    assert set(vectors) == {*card["inputs"], *outputs}
    for rows in (np.arange(32), np.array([7]), np.arange(45) % 32):
        found = session.run({key: array[rows] for key, array in vectors.items()})
        for key, array in zip(outputs, found, strict=True):
            np.testing.assert_allclose(array, vectors[key][rows], atol=1e-4, rtol=0)
    sample = card["vectors"][9]
    position = azero.Position(card["game"], sample["moves"])
    assert (list(position.actions), position.legal) == (sample["actions"], sample["legal_moves"])


def test_int8_is_smaller_and_plays_nearly_alike(cli):
    arguments = "models", "export", "pretrained", "connect_four", "--json", "--out"
    exact, rough = cli(*arguments, "exact").json, cli(*arguments, "rough", "--int8").json
    assert rough["bytes"] < exact["bytes"] / 3
    session, card, vectors = exported(Path("rough"))
    logits, value = session.run(vectors)
    slots = [sample["legal_slots"] for sample in card["vectors"]]
    moves = [
        [x[n, own].argmax() for n, own in enumerate(slots)] for x in (logits, vectors["logits"])
    ]
    assert np.equal(*moves).mean() > 0.9
    assert 0 < np.abs(value - vectors["value"]).max() == card["largest_errors"]["value"] < 0.1


def test_rounding_keeps_each_filters_sum():
    dense = np.array([[0.4, -1.3], [0.3, -1.4], [0.3, 2.7]])
    assert balanced_rounding(dense).tolist() == [[1, -1], [0, -2], [0, 3]]
    kernel = np.random.default_rng(0).uniform(-127, 127, (3, 3, 8, 16))
    errors = balanced_rounding(kernel) - kernel
    assert np.abs(errors).max() < 1
    assert np.abs(errors.sum((0, 1))).max() <= 0.5


def test_a_game_without_an_encoder_of_its_own_lists_its_slots(refused):
    random_model(load_game("breakthrough(rows=5,columns=4)"), blocks=0).save("model.safetensors")
    _, card, vectors = exported(azero.export_model("model.safetensors", out="out").out)
    assert len(card["inputs"]["planes"]["features"]) == vectors["planes"].shape[-1]
    for sample in card["vectors"]:
        table = card["policy"]["slot_of_action"][len(sample["actions"]) % 2]
        assert [table[action] for action in sample["legal_actions"]] == sample["legal_slots"]
    assert "not empty" in refused("models", "export", "model.safetensors", "--out", "out")


@pytest.mark.parametrize("family", [f for f, cls in game_classes().items() if cls.legends])
def test_every_feature_of_every_encoder_is_described(family):
    game = load_game(family)
    for encoder in (each for each in game.encoders if each.name != "generic"):
        layout, legend = encoder(game.spiel).layout, game.legends[encoder.name]
        graph = (layout.graph.node_features, layout.graph.edge_features) if layout.graph else (0, 0)
        planes = layout.shape[-1] if layout.shape else 0
        assert (len(legend.planes), len(legend.nodes), len(legend.edges)) == (planes, *graph)


def test_a_loaded_model_evaluates_a_batch_as_an_analysis_does():
    model = azero.load_model("pretrained", "connect_four")
    positions = [azero.Position("connect_four", moves) for moves in ("1 2 1 2 1 2", "1 2 1 2 1")]
    positions.insert(1, azero.Position("connect_four(rows=4,columns=5)", "1 1 1 1"))
    winning, small, blocking = found = model.evaluate(iter(positions))
    assert (winning.move, blocking.move, list(small.policy)) == ("1", "1", ["2", "3", "4", "5"])
    assert winning.value > 0.8
    for position, prediction in zip(positions[::2], found[::2], strict=True):
        analysis = position.analyse("pretrained:sims=0")
        policy = {each.move: each.policy for each in analysis.candidates}
        assert prediction.policy == pytest.approx(policy, abs=1e-5)
        assert prediction.value == pytest.approx(analysis.network_value, abs=1e-5)
    assert model.evaluate([]) == []
    for bad, reason in (
        (positions[0], "a list of"),
        ([positions[0].play("1")], "no player is to move"),
        ([azero.Position(TTT)], "plays connect_four"),
    ):
        with pytest.raises(azero.UserError, match=reason):
            model.evaluate(bad)


def test_a_position_loads_a_model_once_and_again_when_its_file_changes(monkeypatch):
    loads, load, position = [], Model.load, azero.Position(TTT)
    monkeypatch.setattr(Model, "load", lambda path: loads.append(path) or load(path))
    values = []
    for seed in (0, 1):
        random_model(load_game(TTT), seed).save("model.safetensors")
        position.reply("model.safetensors").reply("model.safetensors")
        values.append(position.analyse("model.safetensors").network_value)
    assert len(loads) == 2
    assert values[0] != values[1]


@pytest.fixture
def published(monkeypatch, tmp_path):
    """Two models as files, and an empty cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    models = [random_model(load_game(TTT), seed) for seed in (0, 1)]
    for number, model in enumerate(models):
        model.save(f"{number}.safetensors")
    return [model.digest for model in models]


def test_a_url_is_followed_as_it_changes_and_outlived_by_its_copy(published, caplog):
    store, url = fsspec.filesystem("memory"), "memory://followed/model.safetensors"
    for number, digest in enumerate(published):
        store.put_file(f"{number}.safetensors", url)
        assert (
            azero.show_model(url).sha256 == azero.show_model("memory://followed").sha256 == digest
        )
    store.rm(url)
    assert azero.Position(TTT).analyse(f"{url}:sims=3").simulations == 3
    assert "the copy in the cache is used" in caplog.text
    azero.show_model(url).path.write_bytes(b"damaged")
    with pytest.raises(azero.UserError, match=r"cannot download memory://followed.*not found"):
        azero.show_model(url)


def test_a_download_is_checked_against_its_digest(published):
    file = Path("0.safetensors").absolute()
    for digest in (published[0], hashlib.sha256(file.read_bytes()).hexdigest()):
        assert azero.load_model(f"{file.as_uri()}#sha256={digest}").sha256 == published[0]
    with pytest.raises(azero.UserError, match="another model"):
        azero.load_model(f"{file.as_uri()}#sha256={published[1]}")
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    with pytest.raises(azero.UserError, match=r"file://.*damaged"):
        azero.load_model(file.as_uri())
    assert azero.load_model(f"{file.as_uri()}#sha256={published[0]}").sha256 == published[0]


def test_a_server_is_asked_for_a_model_once_and_its_secret_is_not_stored(published):
    downloads = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def copyfile(self, source, target):
            downloads.append(self.path)
            shutil.copyfileobj(source, target)

    handler = functools.partial(Handler, directory=Path.cwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/0.safetensors?key=secret"
        assert azero.show_model(url).sha256 == published[0]
        result = azero.match(TTT, f"{url}:sims=2", "random", games=2)
        server.shutdown()
    assert len(downloads) == 1
    assert "0.safetensors:sims=2" in repr(result)
    assert "secret" not in repr(result)
