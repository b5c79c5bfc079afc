"""From `NAME:key=value,key=value` to a player."""

import hashlib
import re
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np

from azero.base.errors import UserError, unknown
from azero.base.files import user_path
from azero.base.parts import is_own
from azero.base.settings import Settings
from azero.networks.model import Model
from azero.players.classical import AlphaBetaPlayer, PerfectPlayer, RandomPlayer, RolloutPlayer
from azero.players.function import FunctionPlayer
from azero.players.network import NetworkPlayer
from azero.players.remote import RemotePlayer
from azero.plugins.catalogue import game_classes
from azero.rules.game import Game, State
from azero.rules.player import Player
from azero.storage import library
from azero.storage.downloads import is_url
from azero.storage.folder import RunFolder

AnyPlayer: TypeAlias = str | Path | type[Player] | Callable[[State], int]

FIXED: dict[str, type[Player]] = {
    "random": RandomPlayer,
    "mcts": RolloutPlayer,
    "alphabeta": AlphaBetaPlayer,
    "perfect": PerfectPlayer,
    "remote": RemotePlayer,
}

# The search that a model's identity means unless it says otherwise. Stored results depend on these
# values, so they never follow a change of the defaults. A new setting gets its "off" value here.
_UNSPOKEN = {
    "algorithm": "gumbel",
    "options": {},
    "simulations": 32,
    "leaves": 1,
    "solve": True,
    "prior_temperature": 1.0,
    "forcing_prior": 0.0,
    "margin_weight": 0.0,
    "considered": 16,
    "value_scale": 0.1,
    "visit_offset": 50,
    "rescale_values": False,
    "cpuct": 1.5,
    "fpu_reduction": 0.2,
    "choice": "visits",
    "noise_fraction": 0.25,
    "noise_concentration": 10.0,
    "temperature": 1.0,
    "temperature_moves": 30,
    "forced_playouts": 0.0,
}


@dataclass(frozen=True)
class PlayerSpec:
    """All that is needed to build a player, on any machine."""

    name: str  # for people
    identity: str  # equal for two names if they play alike; once `identified`, it keys results
    cls: type[Player]
    options: Settings
    model: Model | None = None
    run: Path | None = None  # the run that it is a checkpoint of

    @classmethod
    def of_model(
        cls, name: str, model: Model, options: NetworkPlayer.Options, run: Path | None = None
    ) -> "PlayerSpec":
        search = {k: v for k, v in options.search(model) if (k, v) not in _UNSPOKEN.items()}
        identity = _spell(f"model-{model.digest[:16]}", search)
        return cls(name, identity, NetworkPlayer, options, model, run)

    def build(self, game: Game) -> Player:
        if issubclass(self.cls, NetworkPlayer) and self.model:
            return self.cls(game, cast(NetworkPlayer.Options, self.options), self.model)
        return self.cls(game, self.options)

    def identified(self, game: Game) -> "PlayerSpec":
        """With the fingerprint of an engine or a served model in its identity. It starts those."""
        if self.model:
            return self
        with self.build(game) as player:
            fingerprint = player.fingerprint() + _code_of(self.cls)
        if not fingerprint:
            return self
        name = re.sub(r" #[0-9a-f]{16}$", "", self.identity)
        return replace(self, identity=f"{name} #{hashlib.sha256(fingerprint).hexdigest()[:16]}")

    def move(self, game: Game, state: State, rng: np.random.Generator) -> int:
        """Builds the player for this one move."""
        with self.build(game) as player:
            return int(player.choose([state], [rng])[0])


def _code_of(cls: type[Player]) -> bytes:
    """Changes when a user edits their player. Without a file to tell by, it always changes."""
    if is_own(cls.__module__):
        return b""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return Path(file).read_bytes() if file and Path(file).is_file() else uuid.uuid4().bytes


def parse_player(
    player: AnyPlayer, game: Game, checked: Callable[[Model, str, Game], Model] = library.checked
) -> PlayerSpec:
    """Checks that the player exists, and that it can play the game."""
    if callable(player):
        return _own_player(player)
    name, given = _split(text := str(player))
    players = {**FIXED, **game.players}
    if name in Player.offered() and (name in players or name == "pretrained"):
        raise UserError(f"azero has its own player {name!r}: give yours another name")
    players |= Player.offered()
    if name in players:
        cls = players[name]
        options = cls.Options.parse(given, f"{name} option")
        cls(game, options).close()
        identity = _spell(name, options.model_dump(exclude={"timeout"}, exclude_none=True))
        return PlayerSpec(text, identity, cls, options)
    try:
        model = checked(Model.load(library.model_path(name, game)), name, game)
    except library.NoSuchModel:
        raise _unknown_player(name, game) from None
    shown = library.shown(name) + text.removeprefix(name)
    return PlayerSpec.of_model(shown, model, NetworkPlayer.Options.parse(given, "model option"))


def _own_player(player: type[Player] | Callable[[State], int]) -> PlayerSpec:
    name = getattr(player, "__name__", type(player).__name__)
    if isinstance(player, type) and issubclass(player, Player):
        return PlayerSpec(name, name, player, player.Options.parse({}, f"{name} option"))
    options = FunctionPlayer.Options(name=name, function=player)
    return PlayerSpec(name, name, FunctionPlayer, options)


def parse_entrants(player: AnyPlayer, game: Game) -> list[PlayerSpec]:
    """Like `parse_player`, but a run stands for all of its checkpoints, oldest first."""
    newest, text = parse_player(player, game), str(player)
    name, _ = _split(text)
    run = RunFolder(user_path(name))
    if not isinstance(newest.options, NetworkPlayer.Options) or not run.checkpoint_folders():
        return [newest]
    return [
        PlayerSpec.of_model(
            f"{run.path}@{step}{text.removeprefix(name)}",
            Model.load(RunFolder(folder).model),
            newest.options,
            run.path,
        )
        for step, folder in run.checkpoint_folders().items()
    ]


def model_file(text: str, game: Game) -> Path | None:
    """Where that player's weights are, if it is a model on this machine."""
    name, _ = _split(text)
    if name in FIXED or name in game.players or is_url(name):
        return None
    try:
        return library.model_path(name, game)
    except library.NoSuchModel:
        return None


def _unknown_player(name: str, game: Game) -> UserError:
    for family, cls in game_classes().items():
        if name in cls.players:
            return UserError(f"the player {name!r} plays {family}, not {game.name}")
    return unknown(
        "player", name, {*FIXED, *game.players, *Player.offered(), "pretrained", *library.listed()}
    )


def _split(text: str) -> tuple[str, dict[str, str]]:
    """A path may hold a colon, and a value may hold a comma or a colon."""
    ends = [*(colon.start() for colon in re.finditer(":", text)), len(text)]
    if is_url(text):
        at = found.start() if (found := re.search(r":\w+\s*=[^/]*$", text)) else len(text)
    else:
        at = next((end for end in reversed(ends) if _exists(text[:end])), ends[0])
    options = {}
    for item in filter(None, re.split(r",\s*(?=\w+\s*=)", text[at + 1 :])):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise UserError(f"bad player {text!r}: write NAME:key=value,key=value")
        options[key] = value
    return text[:at], options


def _exists(name: str) -> bool:
    try:
        return user_path(re.sub(r"@\d+$", "", name)).exists()
    except OSError:
        return False


def _spell(name: str, options: dict[str, object]) -> str:
    spelled = ",".join(f"{key}={value}" for key, value in sorted(options.items()))
    return f"{name}:{spelled}" if spelled else name
