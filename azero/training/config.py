"""A run's settings: where they come from, and which may change when it resumes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from azero.base.errors import UserError
from azero.base.files import check_version, read_toml
from azero.base.settings import flatten, nest
from azero.learning.added_losses import losses_of
from azero.learning.optimizers import optimizer_of
from azero.networks.catalogue import built_in_defaults, completed
from azero.networks.model import Model
from azero.networks.settings import NetworkSettings
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.search.rules import check_rule
from azero.selfplay.assignment import Assignment
from azero.training.defaults import derived_settings, gentler
from azero.training.settings import CONFIG_FORMAT, Config, Values

_ALWAYS_FIXED = ("game", "seed")
_FIXED_UNLESS_FORKED = ("network.", "learner.optimizer")
_FOR_DUELS = {"selfplay.resign_below": -1, "search.margin_weight": 0}  # with their "off" values
_OPTIONS = {  # how the keys start that belong to the part which each setting names
    "network.architecture": "network.",
    "learner.optimizer": "learner.optimizer_options.",
    "search.algorithm": "search.options.",
    "play.algorithm": "play.options.",
}


def assign(config: Config, model: Model, version: int) -> Assignment:
    td_lambda, losses = config.replay.td_lambda, config.learner.losses
    return Assignment(
        config.game, config.search, config.selfplay, model, version, td_lambda, losses
    )


def read_values(path: Path) -> Values:
    """The settings in a TOML file, unchecked."""
    values = flatten(read_toml(path))
    check_version(path, values.get("format", CONFIG_FORMAT), CONFIG_FORMAT)
    return values


def game_of(values: Mapping[str, Any]) -> Game:
    if not isinstance(values.get("game"), str):
        raise UserError('the config names no game: start it with a line game = "NAME"')
    return load_game(values["game"])


def recipe(game: Game, gpu: bool = False) -> Values:
    """The defaults for a game, on a machine with or without a GPU."""
    values = Config(game=game.name).values() | derived_settings(game, gpu)
    files = game.files("recipe.toml") + (game.files("recipe-gpu.toml") if gpu else [])
    return _under(files, values, game)


def going_on(game: Game, gpu: bool, trained_with: Mapping[str, Any]) -> Values:
    """What changes in the recipe when self-play starts from a trained model."""
    before = recipe(game, gpu)
    values = _under(game.files("recipe-init.toml"), before | gentler(before), game)
    key = "search.simulations"  # targets from a weaker search would undo its training
    values[key] = max(values[key], trained_with.get(key, 0))
    return {key: value for key, value in values.items() if value != before.get(key)}


def _under(files: list[Path], values: Values, game: Game) -> Values:
    for path in files:
        values = values | read_values(path)
        try:
            _validate(values, game)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
    return values


def resolve(
    asked: Values,
    stored: Path | None = None,
    origin: str = "",
    gpu: bool = False,
    forking: bool = False,
) -> Config:
    """What was asked for, over the game's recipe; or over the config of the run that it resumes."""
    game = game_of(asked)
    if stored is None:
        return _validate(recipe(game, gpu) | asked, game)
    values = read_values(stored)
    before = _validate(Config(game=game.name).values() | values, game_of(values)).values()
    config = _validate(_changed(before, asked), game) if before["game"] == game.name else None
    fixed = _ALWAYS_FIXED if forking else _ALWAYS_FIXED + _FIXED_UNLESS_FORKED
    for key, value in (config.values() if config else {"game": game.name}).items():
        if key.startswith(fixed) and value != before.get(key):
            raise UserError(
                f"{origin or stored.parent} has {key} = {before.get(key)!r}, and cannot resume "
                f"with {value!r}: drop that setting, or start a new run"
                + (" with --fork" if key.startswith(_FIXED_UNLESS_FORKED) else "")
            )
    assert config
    return config


def _changed(before: Values, asked: Values) -> Values:
    """Where another part is chosen, the options of the one before go with it."""
    kept = {f"network.{key}" for key in (*NetworkSettings.model_fields, *built_in_defaults())}
    gone = tuple(
        options
        for choice, options in _OPTIONS.items()
        if asked.get(choice, before[choice]) != before[choice]
    )
    return {k: v for k, v in before.items() if k in kept or not k.startswith(gone)} | asked


def _validate(values: Values, game: Game) -> Config:
    config = Config.parse(nest(values | {"game": game.name}))
    check_version("the config", config.format, CONFIG_FORMAT)
    encoder = game.encoder(config.network.encoder)
    network = completed(config.network.model_copy(update={"encoder": encoder.name}), encoder.layout)
    losses = {loss.name: loss.options.model_dump() for loss in losses_of(config.learner.losses)}
    learner = config.learner.model_copy(update={"losses": losses})
    optimizer_of(learner)
    for key, off in _FOR_DUELS.items():
        if not game.payoffs.is_duel and config.values()[key] != off:
            raise UserError(f"{key} is for zero-sum games of two players, not for {game.name}")
    check_rule(config.search)
    check_rule(config.play, "play")
    boards = other_boards(config.selfplay.boards, game, "selfplay.boards")
    selfplay = config.selfplay.model_copy(update={"boards": boards})
    # The network's values mean what they meant in training, so the endings must too.
    play = config.play.model_copy(update={"margin_weight": config.search.margin_weight})
    sections = {"network": network, "learner": learner, "selfplay": selfplay, "play": play}
    return config.model_copy(update=sections)


def other_boards(names: Iterable[str], game: Game, setting: str) -> tuple[str, ...]:
    """By their shortest names, and each once."""
    boards = dict.fromkeys(load_game(name) for name in names)
    if other := next((board for board in boards if board.family != game.family), None):
        raise UserError(f"bad {setting}: {other.name} is no board of {game.family}")
    if other := next((board for board in boards if board.payoffs != game.payoffs), None):
        raise UserError(
            f"bad {setting}: {other.name} has other players or returns than {game.name}"
        )
    return tuple(dict.fromkeys(board.name for board in boards if board.name != game.name))
