"""A config in which some settings are open: each has a list of choices, or a range."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import optuna
from pydantic import model_validator

from azero.base.errors import UserError
from azero.base.settings import Settings
from azero.training.config import read_values
from azero.training.settings import Values

_TABLE = "tune."


class Range(Settings):
    """Of whole numbers, if both ends are."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 if log = true")
        return self


class Space:
    def __init__(self, path: Path, overrides: Values) -> None:
        self.values = read_values(path) | overrides
        self.fixed = {k: v for k, v in self.values.items() if not k.startswith(_TABLE)}
        self.open: dict[str, list[Any] | Range] = {}
        ranges: dict[str, Values] = {}
        for key, value in self.values.items():
            name, _, part = key.removeprefix(_TABLE).rpartition(".")
            if key in self.fixed:
                continue
            if isinstance(value, list) and value:
                self.open[key.removeprefix(_TABLE)] = value
            elif part in Range.model_fields:
                ranges.setdefault(name, {})[part] = value
            else:
                raise UserError(f"bad {key}: give a list of choices, or {{ low = 1, high = 9 }}")
        self.open |= {k: Range.parse(parts, f"tune.{k} key") for k, parts in ranges.items()}
        self.open = {name: each for name, each in self.open.items() if name not in overrides}
        if not self.open:
            raise UserError(f"{path} has nothing to tune: add [tune], and network.blocks = [2, 4]")

    def extremes(self) -> Iterator[Values]:
        """Each choice and each end of a range, with the other settings at their first."""
        ends = {k: v if isinstance(v, list) else [v.low, v.high] for k, v in self.open.items()}
        first = {name: values[0] for name, values in ends.items()}
        return (first | {name: value} for name, values in ends.items() for value in values)

    def draw(self, trial: optuna.Trial) -> Values:
        drawn = {}
        for name, each in self.open.items():
            if isinstance(each, list):  # by number, since Optuna cannot store a list as a choice
                drawn[name] = each[trial.suggest_categorical(name, range(len(each)))]
            elif isinstance(each.low, int) and isinstance(each.high, int):
                drawn[name] = trial.suggest_int(name, each.low, each.high, log=each.log)
            else:
                value = trial.suggest_float(name, each.low, each.high, log=each.log)
                drawn[name] = min(max(float(f"{value:.3g}"), each.low), each.high)
        return drawn
