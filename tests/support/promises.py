"""What releases have promised: the documented interface, and what encoders and networks compute.

`PYTHONPATH=tests python -m support.promises` records what is new, and changes nothing else.
"""

import dataclasses
import functools
import inspect
import json
import re
import typing
import zlib

import jax
import numpy as np
import typer

import azero
from azero import cli
from azero.api.positions import Analysis, SuitePosition
from azero.api.serving import Listening
from azero.frontends.views.analysis import Candidate
from azero.frontends.views.drawing import Drawing
from azero.frontends.web import routes
from azero.networks.catalogue import built_in_defaults
from azero.networks.network import Network
from azero.networks.settings import NetworkSettings
from azero.plugins.contract import Finding
from azero.plugins.registry import load_game
from azero.rules.records import GameRecord
from azero.training.progress import Progress
from azero.training.settings import Config
from azero.training.tuning import Trial
from support import ROOT
from support.models import legal_of

INTERFACE, OUTPUTS = (ROOT / "tests/project" / name for name in ("interface.json", "outputs.json"))

_RECORD = "game", "start", "actions", "returns", "ending", "version", "values", "target"

# The members of these classes have everyday names, so only their own pages count.
_GUIDES = dict.fromkeys(
    ("Game", "GridGame", "Encoder", "Layout", "GraphLayout", "Graphs", "Symmetries"),
    ("docs/adding-a-game.md",),
) | {"Picture": ("docs/web.md",)}
_PARTS = "Architecture", "Trunk", "Outputs", "Loss", "Optimizer", "SearchRule", "Settings"
_GUIDES |= dict.fromkeys(_PARTS, ("docs/research.md",))

GO, DOTS = "go(board_size=5)", "dots_and_boxes(num_rows=2,num_cols=3)"
GAMES = "tic_tac_toe", "connect_four", DOTS, GO, "chess"
GAMES += "banqi", "checkers", "chinese_checkers", "cursor_go", "gomoku(dims=3,size=4)", "hive"
GAMES += "hex(num_cols=5,num_rows=3)", "nine_mens_morris", "quoridor", "twixt"
GAMES += "2048", "backgammon", "morpion_solitaire", "othello", "pig(players=3)", "yacht"
GAMES += "quoridor(board_size=5,players=3)", "ultimate_tic_tac_toe", "y(board_size=7)"
NETWORKS = [  # a game, and settings: each architecture, and each of its layers
    "connect_four architecture=resnet",
    "connect_four architecture=resnet block=bottleneck",
    "connect_four architecture=transformer",
    "nim architecture=mlp",
    f"{DOTS} architecture=gnn",
    f"{DOTS} architecture=gnn graph_layer=gcn",
    f"{DOTS} architecture=tower encoder=planes",
    f"{DOTS} architecture=plain encoder=greyscale",
    f"{DOTS} architecture=convlstm encoder=history",
    f"{GO} architecture=resnet encoder=rich value_from_count=true",
    f"{GO} architecture=hybrid encoder=rich+graph",
    f"{GO} architecture=dcnn encoder=eleven+graph",
    f"{GO} architecture=dcnn encoder=eleven+graph head=pooled stride=2",
    "chess architecture=moves encoder=graph graph_layer=gatv2 move_attention=1",
    "chess architecture=moves encoder=tactics trunk=board value_from_moves=true",
]


def interface():
    """Lists of names. Those under a key that ends in "in order" are positional."""
    found = {"azero": azero.__all__, "settings": list(Config(game="nim").values())}
    found["settings"] += [f"network.{key}" for key in built_in_defaults()]
    for name in azero.__all__:
        found |= _python(name, getattr(azero, name))
    for result in (Analysis, Candidate, Drawing, SuitePosition):  # reached through those
        found[result.__name__] = _members(result)
    for report in (Progress, Trial, Finding):  # what `report` is called with
        found[f"report({report.__name__})"] = list(_fields(report))
    found["ready(Listening)"] = list(_fields(Listening))
    found["GameRecord"] = [name for name in _members(GameRecord) if name in _RECORD]
    cli._add_games_commands()
    found |= _commands("azero", typer.main.get_command(cli.app))
    for route in routes.game_routes(None, None).routes + routes.run_routes(None, None, None).routes:
        fields = [field.name for field in route.dependant.query_params]
        for body in route.dependant.body_params:
            fields += body.field_info.annotation.model_fields
        found[f"{min(route.methods)} /api/v1{route.path}"] = fields
    return found


def documented(key, names):
    """Those of `interface()[key]` that the manual shows as code. Only they are promised."""
    words = _code_words(_GUIDES.get(key, ("README.md", "docs/*.md")))
    if key.endswith("in order"):
        return names
    return [n for n in names if {n, n.rpartition(".")[2], "--" + n.replace("_", "-")} & words]


@functools.cache
def _code_words(patterns):
    text = "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    return set(re.findall(r"--[\w-]+|\w+", code))


def encoders():
    classes = [(name, encoder) for name in GAMES for encoder in load_game(name).all_encoders()]
    return [f"{name} {encoder.name} {encoder.version}" for name, encoder in classes]


def outputs(case):
    """A few numbers that change with any output of one of `encoders()` or of `NETWORKS`."""
    name, *words = case.split()
    game = load_game(name)
    states = _states(game)
    if "=" not in words[0]:
        encoder = game.encoder(words[0], int(words[1]))
        positions, slots = encoder.encode(states, legal_of(game, states))
        unit = [np.log([encoder.layout.unit] * 2)] if encoder.layout.unit else []
        return _summary([encoder.inputs(positions), slots, *unit])
    given = {"channels": 4, "blocks": 2, "heads": 2, "layers": [[2, 4, 3]]}
    settings = NetworkSettings(**given | dict(word.split("=") for word in words))
    encoder = game.encoder(settings.encoder)
    network = Network(settings, encoder.layout)
    weights = {
        name: _noise(shape, zlib.crc32(name.encode())) / np.prod(shape[:-1]) ** 0.5
        for name, shape in network.shapes.items()
    }
    found = jax.jit(network)(weights, encoder.inputs(encoder.observe(states)))
    heads = "logits", "next_logits", "value_logit", "margin_logit", "ownership_logits"
    return _summary([getattr(found, head) for head in heads])


def _python(name, thing):
    parameters = inspect.signature(thing).parameters if not _is_error(thing) else {}
    positional = [p.name for p in parameters.values() if p.kind != p.KEYWORD_ONLY]
    found = {f"{name}(), in order": positional, f"{name}()": list(parameters)}
    if inspect.isclass(thing):
        return found | {name: _members(thing)}
    return found | {f"{name}() gives": list(_fields(typing.get_type_hints(thing).get("return")))}


def _fields(result, within=()):
    """The keys of a command's JSON, with those of the results inside it."""
    if dataclasses.is_dataclass(result) and result not in (*within, GameRecord):
        hints = typing.get_type_hints(result)
        for name in (field.name for field in dataclasses.fields(result)):
            yield name
            yield from (f"{name}.{key}" for key in _fields(hints[name], (*within, result)))
    for inner in typing.get_args(result):
        yield from _fields(inner, within)


def _is_error(thing):
    return inspect.isclass(thing) and issubclass(thing, Exception)


def _members(cls):
    own = [c for c in cls.__mro__ if c.__module__.startswith("azero")]
    names = {name for c in own for name in (*vars(c), *inspect.get_annotations(c))}
    return sorted(name for name in names if not name.startswith("_"))


def _commands(name, command):
    arguments = [p.name for p in command.params if p.param_type_name == "argument"]
    flags = [flag for p in command.params if p.param_type_name == "option" for flag in p.opts]
    found = {f"$ {name}, in order": arguments, f"$ {name}": flags}
    for word, inner in getattr(command, "commands", {}).items():
        found |= _commands(f"{name} {word}", inner)
    return found


def _states(game):
    """Along one game that owes nothing to a random generator."""
    states = [game.initial_state()]
    for move in range(40):
        actions = game.legal_actions(states[-1])
        if (child := states[-1].child(actions[(7 * move + 3) % len(actions)])).is_terminal():
            break
        states.append(child)
    return [state for state in states if not state.is_chance_node()]


def _noise(shape, phase=0):
    return np.sin(np.arange(np.prod(shape)) * 2.4 + phase % 1000).reshape(shape).astype(np.float32)


def _summary(arrays):
    leaves = [np.asarray(leaf, float) for leaf in jax.tree.leaves(arrays)]
    return [round(float((leaf * _noise(leaf.shape)).sum()), 4) for leaf in leaves]


def _write(path, rows):
    lines = (f" {json.dumps(key)}: {json.dumps(row)}" for key, row in rows.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    names, numbers = (json.loads(path.read_text()) for path in (INTERFACE, OUTPUTS))
    for key, now in interface().items():
        names[key] = list(dict.fromkeys([*names.get(key, []), *documented(key, now)]))
    numbers |= {case: outputs(case) for case in encoders() + NETWORKS if case not in numbers}
    _write(INTERFACE, {key: row for key, row in names.items() if row or "/api/" in key})
    _write(OUTPUTS, numbers)
