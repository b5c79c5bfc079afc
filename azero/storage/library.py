"""Models that have names: the shipped ones, and a folder with a file for each of the user's."""

import functools
import os
import re
from pathlib import Path

from platformdirs.unix import Unix

from azero.base.errors import UserError
from azero.base.files import locked, make_folder
from azero.networks.model import Model
from azero.plugins.catalogue import game_classes
from azero.plugins.registry import load_game
from azero.rules.game import Game

_SUFFIX = ".safetensors"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def shipped() -> dict[str, Path]:
    """By names such as go/pretrained-9."""
    paths = ((family, p) for family, cls in game_classes().items() for p in cls.shipped_models())
    return {f"{family}/{path.stem}": path for family, path in paths}


@functools.lru_cache(64)
def pretrained(game: Game) -> Path | None:
    """The shipped model whose own board is nearest in size."""

    def distance(path: Path) -> tuple[int, bool]:
        own = load_game(Model.load(path).game)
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
