"""Making, storing, streaming and exporting data sets."""

import itertools
import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.data import writer
from azero.data.settings import FitSettings
from azero.data.store import Dataset
from azero.data.stream import drafts
from azero.learning.batches import prepared_ahead
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from support import SUPPORT
from support.boards import dots
from support.models import random_model
from support.runs import fingerprint, records_in
from support.solvers import exact_values

TTT, BOARD = load_game("tic_tac_toe"), dots(2, 3)


def labelled(path):
    """Each labelled position: its game's record, the move's number, the state and the target."""
    for record in records_in(path):
        game = load_game(record.game)
        for move in np.flatnonzero(record.targets.lengths):
            yield record, move, game.replay(record.actions[:move].tolist()), record.target(move)


@pytest.fixture
def data(monkeypatch):
    monkeypatch.setattr(writer, "_MOVES_PER_SHARD", 300)
    azero.generate_data(BOARD.name, "hard", "data", games=100, value="margin")
    return Dataset("data")


def test_all_of_a_solvers_best_moves_share_the_target():
    azero.generate_data(TTT.name, "perfect", "data", games=30, random_share=0.5)
    sizes = []
    for _, _, state, target in labelled("data"):
        values = exact_values(TTT, state)
        best = {action for action in values if values[action] == max(values.values())}
        # Among wins and losses, it also minds how soon they come.
        assert set(target) <= best if max(values.values()) else set(target) == best
        assert list(target.values()) == pytest.approx([1 / len(target)] * len(target), abs=1e-3)
        sizes.append(len(target))
    assert max(sizes) > 4


@pytest.mark.parametrize(("share", "strays"), [(0, 0), (0.3, 0.3), (1, 1)])
def test_random_moves_are_played_but_never_taught(share, strays):
    game = dots(5, 5)
    azero.generate_data(game.name, "easy", "data", games=20, random_share=share, target="one")
    easy, strayed = parse_player("easy", game).build(game), []
    for record, move, state, target in labelled("data"):
        (taught,) = target
        assert taught in easy.best_moves(state)
        strayed += [record.actions[move] != taught] * int(move < 30)
    assert np.mean(strayed) == pytest.approx(strays, abs=0.06)


def test_a_stage_labels_one_position_and_plays_on_without_random_moves():
    game = dots(4, 4)
    options = {"games": 200, "stage": (0.6, 0.1), "random_share": 0.5, "player": "medium"}
    assert azero.generate_data(game.name, "hard", "data", **options).positions == 200
    rows = list(labelled("data"))
    shares = [(move + 0.5) / 40 for _, move, _, _ in rows]
    assert (np.mean(shares), np.std(shares)) == pytest.approx((0.6, 0.1), abs=0.02)
    medium = parse_player("medium", game).build(game)
    for record, move, state, target in rows[:30]:
        assert record.actions[move] in target
        state.apply_action(record.actions[move])
        for action in record.actions[move + 1 :].tolist():
            assert action in medium.best_moves(state)
            state.apply_action(action)
        assert record.returns == tuple(state.returns())


@pytest.mark.parametrize("teacher", ["mcts:sims=3000", "pretrained:sims=3000"])
def test_a_search_labels_values_for_player_0(teacher):
    options = {"games": 12, "stage": (0.7, 0.1), "player": "random", "value": "search"}
    azero.generate_data(TTT.name, teacher, "data", **options)
    values = []
    for record, move, state, _ in labelled("data"):
        values.append(max(exact_values(TTT, state).values()) * (1 - 2 * state.current_player()))
        assert record.values[move] == pytest.approx(values[-1], abs=0.01)
    assert {-1, 1} <= set(values)


def test_a_model_without_search_teaches_its_bare_policy():
    random_model(TTT).save("m.safetensors")
    azero.generate_data(TTT.name, "m.safetensors:sims=0", "data", games=2, opening=0)
    assert all(len(target) == 9 - move for _, move, _, target in labelled("data"))


def test_games_with_dice_are_labelled_at_the_players_moves():
    game = "pig(winscore=8)"
    for name, stage in [("all", None), ("one", (0.5, 0.3))]:
        azero.generate_data(game, "alphabeta:depth=1", name, games=10, stage=stage)
        assert {state.current_player() for _, _, state, _ in labelled(name)} == {0, 1}


def test_the_seed_decides_the_games_and_boards_take_turns():
    options = {"games": 150, "boards": [dots(1, 2).name]}
    infos = [
        azero.generate_data(BOARD.name, "easy", f"d{n}", seed=n // 2, **options) for n in range(3)
    ]
    assert [size.games for size in infos[0].boards.values()] == [75, 75]
    games = [sorted(r.actions.tolist() for r in records_in(info.dataset)) for info in infos]
    assert games[0] == games[1] != games[2]
    assert infos[0].sha256 == infos[1].sha256


def test_no_game_is_in_two_splits():
    info = azero.generate_data("nim(pile_sizes=1;3;5)", "random", "data", games=3000)
    games = [{r.actions.tobytes() for r in records_in("data", split)} for split in info.splits]
    assert sum(map(len, games)) == len(set.union(*games)) < 2500
    shares = [len(some) / sum(map(len, games)) for some in games]
    assert shares == pytest.approx([0.9, 0.02, 0.08], abs=0.03)


def stream(data, start=0, **settings):
    encoders = {name: load_game(name).encoder("planes") for name in data.boards()}
    return prepared_ahead(
        drafts(data, encoders, FitSettings(**settings), 8, 0, start, augment=False)
    )


@pytest.mark.parametrize("buffer", [10_000, 400, 100])
def test_an_epoch_shows_each_training_position_about_once(data, buffer, monkeypatch):
    azero.export_data("data", "arrays", encoder="planes")
    exported = zip(
        np.load("arrays/train/inputs.npy"), np.load("arrays/train/value.npy"), strict=True
    )
    expected = Counter((x.tobytes(), float(value)) for x, value in exported)
    seen = Counter()
    for batch in itertools.islice(stream(data, buffer=buffer), expected.total() // 8):
        seen.update(zip(map(np.ndarray.tobytes, batch.inputs), batch.value.tolist(), strict=True))
    assert seen.keys() <= expected.keys()
    assert (expected - seen).total() < 0.04 * expected.total()


def test_a_stream_reads_only_what_it_needs_and_resumes_at_any_batch(data, monkeypatch):
    whole = [batch.inputs for batch in itertools.islice(stream(data, buffer=50), 400)]
    reads, read = [], data.read
    monkeypatch.setattr(data, "read", lambda shard: reads.append(shard) or read(shard))
    for start in (0, 7, 191, 399):
        assert np.array_equal(next(stream(data, start, buffer=50)).inputs, whole[start])
    assert len(reads) <= 8 < 4 * len(data.shards("train"))


@pytest.mark.parametrize("encoder", ["greyscale", "coins"])
def test_exported_arrays_match_the_games(data, encoder):
    result = azero.export_data("data", "arrays", encoder=encoder)
    arrays = {path.stem: np.load(path) for path in Path("arrays/test").iterdir()}
    assert all(result.arrays[f"test/{name}.npy"] == array.shape for name, array in arrays.items())
    records, encoder = records_in("data", "test"), BOARD.encoder(encoder)
    assert len(arrays["value"]) == sum(record.positions for record in records) > 0
    hard = parse_player("hard", BOARD).build(BOARD)
    for row, (number, move) in enumerate(zip(arrays["game"], arrays["move"], strict=True)):
        actions = records[number].actions.tolist()
        state, text = BOARD.replay(actions[:move]), str(BOARD.replay(actions))
        assert arrays["legal"][row].nonzero()[0].tolist() == state.legal_actions()
        assert arrays["policy"][row].nonzero()[0].tolist() == hard.best_moves(state)
        own = text.count(str(state.current_player() + 1))
        assert arrays["value"][row] == pytest.approx((2 * own - 6) / 6)
        inputs = encoder.inputs(encoder.observe([state]))
        for name, array in ({"inputs": inputs} if "inputs" in arrays else vars(inputs)).items():
            assert array is None or np.array_equal(arrays[name][row], array[0])


def test_boards_with_like_names_export_apart():
    boards = [f"go(board_size=3,komi={komi})" for komi in (0.5, -0.5)]
    info = azero.generate_data(boards[0], "random", "data", games=8, boards=boards[1:])
    azero.export_data("data", "arrays")
    assert sum(len(np.load(path)) for path in Path("arrays").rglob("value.npy")) == info.positions


def test_an_export_that_cannot_fit_is_refused(data, refused, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: type("Usage", (), {"free": 1000}))
    assert "GB left" in refused("data", "export", "data", "--out", "arrays")
    assert not list(Path("arrays").iterdir())


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def edit_manifest(change):
    def edit(shard):
        manifest = json.loads((path := shard.with_name("dataset.json")).read_text())
        change(manifest)
        path.write_text(json.dumps(manifest))

    return edit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip_a_byte, "npz is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:99]), "npz is damaged"),
        (Path.unlink, "npz is missing"),
        (lambda path: path.with_name("dataset.json").unlink(), "not a data set"),
        (lambda path: path.with_name("dataset.json").write_text('{"form'), "json is damaged"),
        (lambda path: path.with_name("dataset.json").write_text("[]"), "json is damaged"),
        (edit_manifest(lambda m: m.update(format=99)), "upgrade azero"),
        (edit_manifest(lambda m: m.update(shards=[])), "json is damaged"),
        (edit_manifest(lambda m: m.update(game="chess")), "json is damaged"),
        (edit_manifest(lambda m: m["shards"][0].update(file="../x.npz")), "json is damaged"),
        (edit_manifest(lambda m: m["shards"][0].update(positions=1)), "json is damaged"),
        (edit_manifest(lambda m: m["shards"][0].update(split="test")), "json is damaged"),
    ],
)
def test_a_damaged_data_set_is_refused_by_every_command(data, refused, damage, message):
    damage(data.path / data.shards()[0].file)
    before = fingerprint(Path())
    assert message in refused("data", "info", "data")
    assert message in refused("data", "export", "data", "--out", "arrays")
    assert message in refused("fit", "data", "--out", "fit")
    assert message in refused("validate", "data", "pretrained")
    assert fingerprint(Path()) == before


def test_load_games_follows_the_manifest_and_its_checksums(data):
    shard = data.path / data.shards()[0].file
    shutil.copy(shard, data.path / "train-999999.npz")  # as a crash may leave one
    assert len(azero.load_games("data")) == 100
    shard.unlink()
    with pytest.raises(azero.UserError, match="npz is missing"):
        azero.load_games("data")


def test_nothing_is_overwritten(data, refused):
    before = fingerprint(Path())
    assert "not empty" in refused("data", "generate", "tic_tac_toe", "random", "--out", "data")
    assert "not empty" in refused("data", "export", "data", "--out", "data")
    assert "is a data set" in refused("fit", "data", "--out", "data")
    assert "is a data set" in refused("train", "tic_tac_toe", "--out", "data")
    assert "it is a file" in refused("data", "export", "data", "--out", "data/dataset.json")
    assert fingerprint(Path()) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--random-share", "1.5"], "from 0 to 1"),
        (["--random-share", "nan"], "from 0 to 1"),
        (["--stage", "30,10"], "from 0 to 1"),
        (["--stage", "0.5"], "a mean and a deviation"),
        (["--target", "best"], "one"),
        (["--value", "score"], "outcome"),
        (["--value", "search"], "gives no values"),
        (["--value", "margin"], "has no margin"),
        (["--board", "go"], "no board of"),
        (["--player", "hard"], "plays dots_and_boxes"),
        (["--games", "0"], "from 1 to"),
    ],
)
def test_bad_flags_leave_the_folder_free(refused, flags, message):
    assert message in refused("data", "generate", "tic_tac_toe", "random", "--out", "d", *flags)
    assert azero.generate_data("tic_tac_toe", "random", "d", games=1).games == 1


@pytest.mark.parametrize(
    ("program", "message"),
    [("-c pass", "failed to start"), (f"'{SUPPORT}/fake_engine.py' die", "in a row")],
    ids=["at the start", "at its move"],
)
def test_a_broken_engine_is_no_teacher(refused, program, message):
    teacher = f"gtp:cmd={sys.executable} {program}"
    assert message in refused("data", "generate", "go(board_size=5)", teacher, "--out", "d")
