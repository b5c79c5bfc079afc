"""Users' own games and encoders. Most are the worked example, with one thing changed."""

import itertools
import json
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.frontends.serving.shelf import Shelf
from azero.frontends.web.catalogue import games as page_games
from azero.frontends.web.suite_pages import Suites
from azero.plugins import blame, contract, parcels
from azero.plugins.contract.trial import Trial
from azero.plugins.registry import load_game, open_game
from azero.storage.library import load_model
from azero.training.config import resolve
from support import ROOT
from support.models import random_model
from support.runs import TINY_FLAGS, metrics_of

EXAMPLE = ROOT / "examples" / "space_four.py"
NUMBERS = itertools.count()

ENCODER = """
import numpy as np
import azero

class Cells(azero.Encoder):
    name = "cells"
    layout = azero.Layout((3, 3, 2), cell_slots=1)

    def observe(self, states):
        tensors, movers = self.tensors(states)
        return ((tensors[:, 18:] - tensors[:, 9:18]) * (1 - 2 * movers[:, None])).astype(np.int8)

    def inputs(self, positions):
        return (positions.reshape(-1, 3, 3, 1) == (1, -1)).astype(np.float32)

class Mine(azero.Game):
    family = "tic_tac_toe"
    encoders = (Cells,)
"""


pytestmark = pytest.mark.usefixtures("without_plugins")


def write(path, text, *changes):
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return path


def cube(*changes, path="cube.py"):
    """The example under a new name, since OpenSpiel never forgets one."""
    name = f"cube_{next(NUMBERS)}"
    write(path, EXAMPLE.read_text().replace("space_four", name), *changes)
    return name


def command(*arguments, **options):
    reply = subprocess.run(
        [sys.executable, "-m", "azero", *arguments], capture_output=True, text=True, **options
    )
    assert "Traceback" not in reply.stderr
    return reply


def test_the_example_has_the_76_lines_of_the_cube():
    (name,) = azero.load_plugin(EXAMPLE)
    game, cells = load_game(name), list(itertools.product(range(4), repeat=3))
    steps = [step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
    rays = [[tuple(np.add(c, np.multiply(s, n))) for n in range(4)] for c in cells for s in steps]
    lines = [{cells.index(cell) for cell in ray} for ray in rays if ray[-1] in cells]
    assert len(lines) == 76
    for seed in range(40):
        history = game.random_game(np.random.default_rng(seed)).history()
        won = [any(line <= set(history[n::-2]) for line in lines) for n in range(len(history))]
        assert won == [False] * (len(history) - 1) + [True]
        assert game.value(game.replay(history)) == (1 if len(history) % 2 else -1)
    assert game.parse_action(game.initial_state(), "2b3") == 16 + 8 + 1


def test_the_example_passes_every_check(cli):
    result = cli("games", "check", "space_four", "--plugin", EXAMPLE, "--moves=600", "--json").json
    assert {finding["status"] for finding in result["checks"]} == {"ok"}
    assert len(result["checks"]) == 9


@pytest.mark.parametrize(
    ("old", "new", "check", "rule"),
    [
        (
            "for cell in range(64) if not",
            "for cell in range(63, -1, -1) if not",
            "rules",
            "ascending",
        ),
        ("num_distinct_actions=64", "num_distinct_actions=60", "rules", "num_distinct_actions"),
        ("pyspiel.PlayerId.TERMINAL if self.is_terminal() else ", "", "rules", "TERMINAL"),
        ("[1.0, -1.0] if self.mover else [-1.0, 1.0]", "[1.0, 0.0]", "rules", "add up to 0"),
        ("max_utility=1.0", "max_utility=0.5", "rules", "within max_utility"),
        (
            "| 1 << action",
            "| 1 << __import__('random').choice(self.legal_actions())",
            "rules",
            "chance nodes",
        ),
        ("MASKS_THROUGH[action]", "MASKS_THROUGH[action + 9]", "rules", ": IndexError"),
        ("def _legal_actions", "def _moves", "rules", "must define _legal_actions"),
        ("return [cell for", "[cell for", "rules", "must return a list of integers"),
        ("cells = self.mine | 1 << action", "raise SystemExit", "rules", "SystemExit"),
        ("def _action_to_string", "def _text", "notation", "must define _action_to_string"),
        ("Graphs.of(nodes,", "Graphs.of(0 * nodes,", "inputs", "must show the state"),
        ("relations=senders >= 64", "edges=np.ones((3, 608))", "inputs", "wants an array"),
        ("{action // 16 + 1}{", "{", "notation", "its own name"),
        ("np.int8)\n        return", "np.int64)\n        return", "inputs", "at most 4 bytes"),
        ("node_features=12", "node_features=11", "inputs", "nodes as float32 [64, 140, 11]"),
        ("relations=2,", "relations=1,", "inputs", "relations from 0 to below"),
        ("64 + np.repeat", "65 + np.repeat", "inputs", "below n_node"),
        ("np.bincount(CELL_ENDS) == 7", "np.nan", "inputs", "finite"),
        ("np.bincount(CELL_ENDS) == 7", "len(positions)", "inputs", "in any batch"),
        ("node_slots=1)", "), global_slots=60", "action slots", "below the layout's 60 slots"),
        (
            "    def inputs",
            "    def slots(self, _, legal):\n        return legal.items // 2\n\n    def inputs",
            "action slots",
            "a slot of its own",
        ),
        ("np.array(TURNS)", "np.array(TURNS[::-1])", "symmetries", "identity first"),
        ("np.array(TURNS)", "np.array([TURNS[0], np.roll(TURNS[0], 1)])", "symmetries", "keep the"),
    ],
)
def test_a_broken_rule_is_named_with_its_file(cli, refused, old, new, check, rule):
    name = cube(old, new)
    reply = cli("games", "check", name, "--plugin=cube.py", "--moves=200", "--json")
    failed = [f for f in json.loads(reply.out)["checks"] if f["status"] == "failed"]
    assert (reply.status, [finding["check"] for finding in failed]) == (2, [check])
    for error in (reply.err, refused("train", name, "--workers=0")):
        assert "cube.py" in error
        assert rule in error
    assert not Path("runs").exists()
    assert cli("match", "nim", "random", "random", "--games=2").status == 0


def test_an_encoder_that_hides_the_mover_is_caught(cli):
    """The first player's marks always count as the mover's."""
    write("mine.py", ENCODER, " * (1 - 2 * movers[:, None])", "")
    lead = """
import azero
from azero_games.dots_and_boxes.encoders import ChainsEncoder

class Lead(ChainsEncoder):
    name = "lead"

    def observe(self, states):
        positions = super().observe(states)
        positions[:, 12:] *= [[1 - 2 * state.current_player()] for state in states]
        return positions

class Boxes(azero.Game):
    family = "dots_and_boxes"
    encoders = (Lead,)
"""
    views = []
    for plugin in ("mine.py", write("boxes.py", lead)):
        (name,) = azero.load_plugin(plugin)
        findings = contract.findings(Trial(open_game(name), "", seed=0, moves=4000))
        views += [finding for finding in findings if finding.check == "mover's view"]
    assert [view.status for view in views] == ["warning", "failed"]
    assert all("who moves" in view.detail for view in views)


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        (("import azero", "import azero, no_such_thing"), "line 3: ModuleNotFoundError"),
        (("class Cells(azero.Encoder):", "class Cells(azero.Encoder)"), "line 5: SyntaxError"),
        (("import azero", "raise SystemExit(0)"), "line 3: SystemExit"),
        (('family = "tic_tac_toe"', ""), "Mine.family must be"),
        (('"tic_tac_toe"', '"noughts"'), "register_game"),
        (("(Cells,)", "(Cells)"), "must be a tuple"),
        (("def inputs", "def planes"), "Cells must define inputs"),
        (('name = "cells"', ""), "must have a `name`"),
        (('"cells"', '"planes"'), "has an encoder named 'planes'"),
        (("class Mine(azero.Game)", "class Mine"), "adds nothing"),
        (("encoders =", "encoder ="), "list your encoders in `encoders`"),
        (("(Cells,)", "(Cells,)\n    limits = [1]"), "Mine.limits must be a dict"),
        (("(Cells,)", "(Cells,)\n    ladder = 'random'"), "Mine.ladder must be a tuple"),
        (("cell_slots=1", "cell_slots=9 / 9"), "whole numbers"),
        (("layout =", "shape ="), "must set `layout`"),
        (("np.float32", "float"), "float32 [64, 3, 3, 2], not float64"),
    ],
)
def test_a_plugin_that_does_not_load_is_explained(cli, refused, changes, rule):
    error = refused("train", "tic_tac_toe", "--plugin", write("mine.py", ENCODER, *changes))
    assert "mine.py" in error
    assert rule in error
    assert cli("match", "nim", "random", "random", "--games=2").status == 0


def test_a_plugin_cannot_replace_one_of_openspiels_games(refused):
    write("cube.py", EXAMPLE.read_text(), "space_four", "hex")
    assert "choose another short_name" in refused("games", "--plugin=cube.py")
    assert load_game("hex(board_size=3)").spiel.num_distinct_actions() == 9


def test_a_game_that_is_not_registered_properly_is_explained(refused):
    text = EXAMPLE.read_text().partition("# How the network")[0]
    write("cube.py", text, "pyspiel.register_game(GAME_TYPE, Rules)", "")
    assert "cube.py: it adds nothing" in refused("games", "--plugin=cube.py")
    write("cube.py", text, "space_four", "space-four")
    assert "letters, digits and underscores" in refused("games", "--plugin=cube.py")


@pytest.mark.parametrize("slot", [-1, 9, 2_000_000_000])
def test_a_slot_that_the_brief_check_misses_never_reaches_a_kernel(refused, slot):
    method = f"""
    def slots(self, positions, legal):
        return legal.items if len(positions) != 7 else 0 * legal.items + {slot}

class Mine"""
    write("mine.py", ENCODER, "\nclass Mine", method)
    flags = "--workers=0", *TINY_FLAGS, "--set=selfplay.games=7"
    error = refused("train", "tic_tac_toe", "--plugin=mine.py", *flags)
    assert "mine.py: Cells.slots must give each action one of the layout's 9" in error


def test_modules_beside_a_plugin_are_blamed_reloaded_and_kept_apart(refused):
    main = write("a/mine.py", "from parts import Mine")
    write("a/parts.py", ENCODER, "import azero", "oops")
    assert "a/parts.py, line 3: NameError" in refused("games", "--plugin", main)
    for name in ("first", "and_then"):
        write("a/parts.py", ENCODER, '"cells"', f'"{name}"')
        azero.load_plugin(main)
        assert load_game("tic_tac_toe").encoder().name == name
    write("b/parts.py", ENCODER)
    error = refused("games", "--plugin", write("b/mine.py", "from parts import Mine"))
    assert "a/parts.py and " in error


def test_a_module_that_is_imported_already_can_be_loaded(monkeypatch):
    name = cube("class SpaceFour(azero.Game)", "class Unused", path="mine/imported_cube.py")
    monkeypatch.syspath_prepend("mine")
    monkeypatch.setitem(sys.modules, "blocked", None)
    __import__("imported_cube")
    assert azero.load_plugin("imported_cube") == [name]
    assert [list(parcel.files) for parcel in parcels.pack()] == [[Path("imported_cube.py")]]


def test_a_module_does_not_claim_the_games_of_one_with_a_longer_name(monkeypatch):
    cube(path="mine/prefix_cube.py")
    write("mine/prefix.py", "")
    monkeypatch.syspath_prepend("mine")
    __import__("prefix_cube")
    with pytest.raises(azero.UserError, match="it adds nothing"):
        azero.load_plugin("prefix")


def test_libraries_below_a_plugins_folder_are_never_blamed():
    plugin = Path("/mine.py")
    files = json.__file__, np.__file__, azero.__file__, "<frozen importlib>", "/parts/rules.py"
    assert [blame.belongs(Path(file), plugin) for file in files] == [False] * 4 + [True]


@pytest.mark.parametrize("kind", [ValueError, TypeError, KeyError, RuntimeError])
def test_the_frameworks_own_error_is_not_blamed_on_a_plugin_in_use(cli, monkeypatch, kind):
    def fail(*_):
        raise kind("a fault of azero's")

    monkeypatch.setattr("azero.search.search.Search.step", fail)
    plugin = write("mine.py", ENCODER)
    with pytest.raises(kind, match="a fault of azero's"):
        cli("match", "tic_tac_toe", "pretrained", "random", "--workers=0", "--plugin", plugin)


def test_a_model_notices_that_its_encoder_has_changed(refused):
    azero.load_plugin(write("mine.py", ENCODER))
    random_model(load_game("tic_tac_toe")).save("model")
    write("mine.py", ENCODER, "(3, 3, 2)", "(3, 3, 3)", "(1, -1)", "(1, -1, 0)")
    error = refused("match", "tic_tac_toe", "model", "random", "--plugin=mine.py")
    assert "mine.py has changed since this model was made" in error


@pytest.mark.parametrize(
    "edit",
    [
        ("if self.mover else [-1", "if not self.mover else [-1"),
        ("self.lost = any(", "self.lost = cells.bit_count() > 20 or any("),
        (
            "if not taken >> cell & 1]",
            "if not taken >> cell & 1 and (taken or len(MASKS_THROUGH[cell]) < 7)]",
        ),
    ],
)
def test_a_model_notices_that_its_rules_have_changed(cli, refused, edit):
    name = cube()
    azero.load_plugin("cube.py")
    random_model(load_game(name), blocks=0).save("model")
    write("cube.py", Path("cube.py").read_text(), "level", "floor")
    azero.load_plugin("cube.py")
    assert load_model("model", load_game(name)).game == name
    write("cube.py", Path("cube.py").read_text(), *edit)
    assert "other rules" in refused("match", name, "model", "random", "--plugin=cube.py")


@pytest.mark.parametrize("changes", [(), ('"cells"', '"planes"\n    version = 2')])
def test_a_model_names_the_plugin_that_it_lacks(changes):
    plain = load_game("tic_tac_toe")
    azero.load_plugin(write("mine.py", ENCODER, *changes))
    random_model(load_game("tic_tac_toe")).save("model")
    with pytest.raises(azero.UserError, match=r"made with mine\.py: add --plugin"):
        load_model("model", plain)


def test_layers_that_do_not_fit_are_no_change_of_azeros_encoder():
    game = load_game("tic_tac_toe")
    with pytest.raises(azero.UserError, match="if it was made with a plug-in"):
        random_model(game).with_weights({}).bind(game)


def test_a_plugins_length_limit_is_no_draw():
    limit = "max_game_length=64", "max_game_length=6"
    name = cube(*limit, "self.theirs == 2**64 - 1", "self.theirs and self.move_number() == 6")
    azero.load_plugin("cube.py")
    assert azero.match(name, "random", "random", games=4).cut_off == 4


@pytest.mark.parametrize("player", ["random", "mcts:sims=2"])
def test_a_match_that_a_plugin_stops_reports_its_games_and_the_moves(cli, monkeypatch, player):
    fault = "assert (action, self.move_number()) != getattr(azero, 'fault', None)"
    name = cube("        cells = self.mine |", f"        {fault}\n        cells = self.mine |")
    azero.load_plugin("cube.py")
    load_game(name)  # the fault is one that its brief check misses
    monkeypatch.setattr(azero, "fault", (5, 30), raising=False)
    flags = "--games=2000", "--save=games", "--json"
    reply = cli("match", name, player, "random", *flags)
    assert (reply.status, "cube.py, line" in reply.err) == (2, True)
    saved = Path("games").read_text().splitlines()
    assert 0 < json.loads(reply.out)["games"] == len(saved) < 2000
    actions = json.loads(re.search(r"The actions were (.*)\.", reply.err)[1])
    if player == "random":  # OpenSpiel frees the states of its own search
        assert actions[30:] == [5]
    assert not load_game(name).replay(actions[:30]).is_terminal()


def test_a_missing_plugin_or_flag_is_explained(refused):
    assert "no plug-in 'nowhere.py'" in refused("games", "--plugin=nowhere.py")
    assert "--plugin FILE" in refused("train", "my_game")
    assert "--plugin FILE" in refused("train", "hex", "--set=network.encoder=mine")


def test_a_late_failure_names_its_line(refused):
    write(
        "mine.py",
        ENCODER,
        "        tensors, m",
        "        assert len(states) != 7\n        tensors, m",
    )
    flags = "--workers=0", *TINY_FLAGS, "--set=selfplay.games=7"
    error = refused("train", "tic_tac_toe", "--plugin=mine.py", *flags)
    assert "mine.py, line 10: AssertionError" in error


@pytest.mark.parametrize("path", ["my plug-in.py", "random.py", "sub/ü.PY"])
def test_an_encoder_joins_an_existing_game_from_any_file(path):
    write(path, "")
    Path(path).write_bytes(("\ufeffprint('hello')" + ENCODER).replace("\n", "\r\n").encode())
    assert azero.load_plugin(path) == ["tic_tac_toe"]
    config = resolve({"game": "tic_tac_toe"})
    assert (config.network.encoder, config.selfplay.opening_moves) == ("cells", 7)
    assert azero.match("tic_tac_toe", "pretrained:sims=0", "perfect", games=4).draws == 4


def test_the_manuals_encoder_passes_its_checks():
    page = (EXAMPLE.parents[1] / "docs" / "adding-a-game.md").read_text()
    azero.load_plugin(write("mine.py", page.partition("```python\n")[2].partition("```")[0]))
    findings = list(contract.findings(Trial(load_game("othello"), "", seed=0, moves=500)))
    assert {finding.status for finding in findings} == {"ok"}
    assert findings[-1].detail == "all 4 commute with the moves"


def test_loading_a_file_again_takes_up_its_changes():
    for name in ("first", "later"):
        azero.load_plugin(write("mine.py", ENCODER, '"cells"', f'"{name}"'))
        assert [e.name for e in load_game("tic_tac_toe").encoders] == [name, "planes"]


def test_a_package_brings_its_recipe(refused):
    write("noughts/__init__.py", "from noughts.game import Mine")
    write("noughts/game.py", ENCODER)
    write("noughts/recipe.toml", "network.blocks = 1")
    azero.load_plugin("noughts")
    config = resolve({"game": "tic_tac_toe"})
    assert (config.network.blocks, config.selfplay.opening_moves) == (1, 7)
    write("noughts/recipe.toml", "network.bloks = 1")
    assert "noughts/recipe.toml: unknown setting" in refused("train", "tic_tac_toe")


def test_openspiels_python_games_are_a_plugin():
    arguments = "python_tic_tac_toe", "mcts:sims=50", "random", "--games=4", "--json"
    reply = command("match", *arguments, "--plugin=open_spiel.python.games.tic_tac_toe")
    assert (reply.returncode, json.loads(reply.stdout)["games"]) == (0, 4)


def test_installed_and_standing_plugins_that_are_broken_spoil_no_other_game(cli, monkeypatch):
    name = cube(path="site/my_cube.py")
    write("site/my_wreck.py", "1 / 0")
    write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    entries = f"[azero.games]\n{name} = my_cube:SpaceFour\nwreck = my_wreck\n"
    write("site/mine-1.dist-info/entry_points.txt", entries)
    monkeypatch.syspath_prepend("site")
    monkeypatch.setenv("AZERO_PLUGINS", f"{write('bad.py', 'oops')}:{write('mine.py', ENCODER)}")
    reply = cli("games", "--json")
    assert "bad.py, line 1: NameError" in reply.err
    playable = {game["name"]: game["encoders"] for game in reply.json["playable"]}
    assert (playable[name], playable["tic_tac_toe"][0]) == (["lines"], "cells")
    reasons = {game["name"]: game["reason"] for game in reply.json["unplayable"]}
    assert "my_wreck.py, line 1: ZeroDivisionError" in reasons["wreck"]
    assert cli("suite", "tic-tac-toe", "random").status == 0


def test_a_parcel_works_where_its_files_are_not():
    write("home/rules_of_mine.py", ENCODER)
    azero.load_plugin(write("home/mine.py", "from rules_of_mine import Mine"))
    Path("parcels").write_bytes(pickle.dumps(parcels.pack()))
    shutil.rmtree("home")
    script = """
import pickle
from azero.plugins.parcels import unpack
from azero.plugins.registry import load_game

unpack(pickle.load(open("parcels", "rb")))
print(load_game("tic_tac_toe").encoder().name)
"""
    reply = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert reply.stdout == "cells\n", reply.stderr


@pytest.mark.slow
def test_the_example_trains_on_ray_under_a_supervisor_and_stops_compiling():
    flags = "--workers=1", "--restarts=1", "--steps=2000", "--out=run", f"--plugin={EXAMPLE}"
    reply = command("train", "space_four", *flags, *TINY_FLAGS)
    assert reply.returncode == 0, reply.stderr
    assert f"azero play space_four ./run --plugin {EXAMPLE}" in reply.stdout
    counts = [row["compilations"] for row in metrics_of("run", "train") if row["steps"] > 100]
    assert len(counts) > 1
    assert counts[0] == counts[-1] > 0
    assert "--plugin FILE" in command("match", "space_four", "run", "random").stderr


@pytest.mark.parametrize(
    "edit",
    [
        ("if self.mover else [-1", "if not self.mover else [-1"),
        ("self.lost = any(", "self.lost = cells.bit_count() > 2 or any("),
    ],
)
def test_games_stored_under_other_rules_are_refused(cli, refused, edit):
    name, plugin = cube(), "--plugin=cube.py"
    train = "train", name, "--out=run", "--workers=0", "--steps=1", *TINY_FLAGS, plugin
    rate = "rate", name, "random", "mcts:sims=2", "--games=2", plugin
    generate = "data", "generate", name, "random", "--games=3", "--out=data", plugin
    assert [cli(*command).status for command in (train, rate, generate, rate)] == [0] * 4
    assert cli("data", "info", "data", plugin).status == 0
    write("cube.py", Path("cube.py").read_text(), *edit)
    for command in (train, rate, ("fit", "data", plugin)):
        assert "other rules" in refused(*command)


def test_an_encoder_that_no_game_lists_brings_a_warning(cli):
    write("mine.py", ENCODER, "encoders = (Cells,)", "")
    assert "Cells is unused" in cli("models", "list", "--plugin=mine.py").err
    write("mine.py", ENCODER)
    assert not cli("models", "list", "--plugin=mine.py").err


def test_a_broken_picture_or_suite_is_named_and_spoils_no_other_on_the_page(caplog):
    broken = """
    suites = {"none": list, "bad": lambda: 1 / 0}

    def picture(self, state, viewer):
        return pictur
"""
    azero.load_plugin(write("mine.py", ENCODER + broken))
    offered = {entry["family"] for entry in page_games(Shelf([]))}
    assert ("go" in offered, "tic_tac_toe" in offered) == (True, False)
    assert "mine.py, line 23: NameError" in caplog.text
    assert {suite["name"] for suite in Suites([]).listing()} == {"pons", "berlekamp"}


def test_a_run_that_a_plugin_stops_names_the_moves(cli, monkeypatch):
    fault = "assert self.move_number() != getattr(azero, 'fault', None)"
    name = cube("        cells = self.mine |", f"        {fault}\n        cells = self.mine |")
    azero.load_plugin("cube.py")
    resolve({"game": name})  # the fault is one that the first checks miss
    monkeypatch.setattr(azero, "fault", 12, raising=False)
    status, _, error = cli("train", name, "--workers=0", "--out=run", *TINY_FLAGS)
    assert status == 2
    assert len(json.loads(re.search(r"The actions were (.*)\.", error)[1])) == 13
