"""A study's file: a config, with the variants of it that are to be compared."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from azero.base.errors import UserError
from azero.base.files import read_toml
from azero.base.settings import Settings, flatten, nest
from azero.search.settings import MAX_SIMULATIONS
from azero.training.config import resolve
from azero.training.preparation import check
from azero.training.settings import Config, Values

MAX_VARIANTS = 100
LIMITS = "cpu_time", "steps", "simulations"  # that a study may give its runs


class StudySettings(Settings):
    seeds: int = Field(3, ge=1, le=100)  # runs of each variant
    points: int = Field(4, ge=1, le=50)  # rated checkpoints of each run
    games: int = Field(20, ge=2, le=100_000)  # of each pairing
    simulations: int = Field(16, ge=0, le=MAX_SIMULATIONS)  # of a checkpoint, in those games


class _Table(Settings):
    study: StudySettings = StudySettings()


@dataclass(frozen=True)
class Variant:
    name: str
    changes: Values  # to the file's own settings
    config: Config  # of its first seed

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w.=+-]+", "_", self.name).strip("._")


@dataclass(frozen=True)
class Plan:
    settings: StudySettings
    variants: list[Variant]  # the others are compared with the first
    limit: str  # one of LIMITS

    @classmethod
    def read(cls, path: Path, overrides: Values) -> "Plan":
        """Every variant is checked before any is run."""
        tables = read_toml(path)
        changes = _changes(tables.pop("variants", {}), tables.pop("grid", {}))
        values = flatten(tables) | overrides
        own = {key: values.pop(key) for key in list(values) if key.partition(".")[0] == "study"}
        settings = _Table.parse(nest(own)).study
        limits = [limit for limit in LIMITS if values.get(f"stop.{limit}")]
        if len(limits) != 1 or values.get("stop.time"):
            raise UserError(
                f"{path} must give its runs one limit under [stop]: {', '.join(LIMITS)}. "
                'For example: cpu_time = "2m"'
            )
        base = _usual(settings) | values
        variants = [_variant(name, base, changed) for name, changed in changes.items()]
        folders = [variant.folder.lower() for variant in variants]
        for variant, folder in zip(variants, folders, strict=True):
            if not 0 < len(folder.encode()) < 200 or folders.count(folder) > 1:
                raise UserError(
                    f"rename the variant {variant.name!r}: it needs a folder of its own"
                )
        return cls(settings, variants, limits[0])

    @property
    def game(self) -> str:
        return self.variants[0].config.game

    @property
    def budget(self) -> float:
        return getattr(self.variants[0].config.stop, self.limit)


def _usual(settings: StudySettings) -> Values:
    """A run has one core, and spends none of its budget on ratings of its own."""
    return {
        **{f"stop.{limit}": 0 for limit in ("time", *LIMITS)},
        "learner.threads": 1,
        "evaluation.share": 0,
        "checkpoints.parts": settings.points,
        "checkpoints.early": 3600,
        "checkpoints.every": 3600,
        "checkpoints.keep": 1000,
    }


def _changes(variants: Any, grid: Any) -> dict[str, Values]:
    """By name: the base and each variant, at each point of the grid."""
    if not isinstance(variants, dict) or not all(isinstance(v, dict) for v in variants.values()):
        raise UserError("bad [variants]: give each a table, as in deep = { network.blocks = 6 }")
    axes = flatten(grid) if isinstance(grid, dict) else {"grid": None}
    if not all(isinstance(choices, list) and choices for choices in axes.values()):
        raise UserError("bad [grid]: give each setting a list, as in network.blocks = [2, 4]")
    if not variants and not axes:
        raise UserError("a study needs [variants] or a [grid] to compare")
    changes: dict[str, Values] = {}
    for name, *choices in itertools.product({"base": {}} | variants, *axes.values()):
        point = dict(zip(axes, choices, strict=True))
        words = [name] * bool(variants) + [f"{key}={choice}" for key, choice in point.items()]
        changes[", ".join(words)] = flatten(variants.get(name, {})) | point
        if len(changes) > MAX_VARIANTS:
            raise UserError(f"a study takes at most {MAX_VARIANTS} variants")
    return changes


def _variant(name: str, base: Values, changes: Values) -> Variant:
    try:
        if shared := [key for key in changes if key.partition(".")[0] in ("game", "seed", "stop")]:
            raise UserError(f"{shared[0]} must be the same for all variants")
        config = resolve(base | changes)
        check(config)
    except UserError as error:
        raise UserError(f"the variant {name!r}: {error}") from None
    return Variant(name, changes, config)
