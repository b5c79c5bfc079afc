"""The user's named models: a folder with one model file for each name."""

import os
import re
from pathlib import Path

from azero.errors import UserError
from azero.files import locked, make_folder
from azero.nets.model import Model

_SUFFIX = ".safetensors"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def folder() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return Path(os.environ.get("AZERO_MODELS") or data / "azero" / "models").expanduser().absolute()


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
