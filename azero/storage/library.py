"""From a name to a model: a shipped one, one that the user has named, a file, a URL or a run."""

import functools
import os
import re
from pathlib import Path

from platformdirs.unix import Unix

from azero.base.errors import UserError, unknown
from azero.base.files import locked, make_folder, user_path
from azero.base.passwords import without_password
from azero.networks.model import Model
from azero.plugins.catalogue import shipped_models
from azero.plugins.registry import load_game, open_game
from azero.rules.game import Game
from azero.storage.downloads import downloaded, is_url
from azero.storage.folder import RunFolder

_SUFFIX = ".safetensors"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class NoSuchModel(UserError):
    """The name is neither a model's nor like a path. It may be a misspelt player's."""


def load_model(name: str, game: Game) -> Model:
    return checked(Model.load(model_path(name, game)), name, game)


def with_game(name: str, game: Game | None) -> tuple[Game, Model]:
    """A model, and the game given or else its own."""
    model = Model.load(model_path(name, game))
    game = game or load_game(model.game)
    return game, checked(model, name, game)


def checked(model: Model, name: str, game: Game) -> Model:
    """If it can play the game."""
    try:
        model.bind(game)
    except UserError as error:
        raise UserError(f"{shown(name)}: {error}") from None
    return model


def model_path(name: str, game: Game | None) -> Path:
    """Of `pretrained`, a listed model, a file, a URL, a run's newest model, or RUN@STEP."""
    if is_url(name):
        return downloaded(name)
    if name == "pretrained":
        return _pretrained(game)
    path, named = user_path(name), listed()
    if any(len(part.encode(errors="replace")) > 255 for part in path.parts):
        raise UserError(f"{name[:40]!r}... is too long for the name of a model or a file")
    if name in named:
        if RunFolder(path).model.exists():
            raise UserError(
                f"{name!r} is both a listed model and a run: write {named[name]} or ./{name}"
            )
        return named[name]
    if not path.exists() and re.fullmatch(r"\w+/pretrained[\w-]*", name):
        if name not in (known := shipped()):
            raise unknown("model", name, known)
        return known[name]
    if not path.exists() and re.search(r":\w+=", name):
        raise UserError(f"{name}: a model takes no options here, so drop them")
    run, _, step = str(path).rpartition("@")
    if not path.exists() and step.isdecimal() and Path(run).is_dir():
        path = RunFolder(Path(run)).checkpoint(int(step))
    if name and path.is_dir():
        if not RunFolder(path).model.exists():
            raise UserError(f"{name} holds no model: name a run's folder or a model file")
        return RunFolder(path).model
    if name and (path.exists() or path.suffix or len(path.parts) > 1):
        return path
    raise NoSuchModel(str(unknown("model", name, ["pretrained", *named])))


def shown(name: str) -> str:
    """A model's name without any password, for messages and stored results."""
    return without_password(name) if is_url(name) else name


def _pretrained(game: Game | None) -> Path:
    if game is None:
        raise UserError("each game has its own pretrained model: name the game as well")
    if not (path := pretrained(game)):
        raise UserError(f"no pretrained model ships for {game.family}: train one with azero train")
    return path


def shipped() -> dict[str, Path]:
    """By names such as go/pretrained-9."""
    return {f"{f}/{path.stem}": path for f, paths in shipped_models().items() for path in paths}


@functools.lru_cache(64)
def pretrained(game: Game) -> Path | None:
    """The shipped model whose own board is nearest in size."""

    def distance(path: Path) -> tuple[int, bool]:
        own = open_game(Model.load(path).game)
        gap = own.spiel.num_distinct_actions() - game.spiel.num_distinct_actions()
        return abs(gap), own.name != game.name

    paths = game.shipped_models()
    return min(paths, key=distance) if len(paths) > 1 else next(iter(paths), None)


def folder() -> Path:
    data = Unix("azero").user_data_path  # the same place on macOS, as the manual says
    return Path(os.environ.get("AZERO_MODELS") or data / "models").expanduser().absolute()


def listed() -> dict[str, Path]:
    paths = sorted(folder().glob(f"*{_SUFFIX}"))
    return {path.stem: path for path in paths if _NAME.fullmatch(path.stem)}


def add(name: str, model: Model, reserved: set[str]) -> Path:
    """Names that differ only in case clash, as they do on some file systems."""
    if not _NAME.fullmatch(name) or name.endswith(_SUFFIX):
        raise UserError(
            f"bad model name {name!r}: use up to 64 letters, digits, dots, dashes and underscores, "
            "with a letter or digit first"
        )
    if name.lower() in reserved:
        raise UserError(f"{name.lower()!r} is a built-in player: choose another name")
    make_folder(folder())
    with locked(folder(), "another command", "try again"):
        for other, path in listed().items():
            if other.lower() == name.lower():
                raise UserError(
                    f"the model {other!r} exists: choose another name, or delete {path}"
                )
        model.save(path := folder() / f"{name}{_SUFFIX}")
    return path
