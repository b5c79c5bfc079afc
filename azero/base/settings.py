"""The base of every group of settings: frozen, validated, and strict about names."""

import difflib
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Self

import pydantic

from azero.base.durations import parse_duration
from azero.base.errors import UserError, unknown

Duration = Annotated[float, pydantic.BeforeValidator(parse_duration)]


class Settings(pydantic.BaseModel):
    """A group of settings, such as a plug-in's `Options`. An unknown name is an error."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], kind: str = "setting") -> Self:
        """Validates a user's values, and words the first problem as a `UserError`."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            problems = error.errors()
            problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        key, value = ".".join(map(str, problem["loc"])), problem["input"]
        if problem["type"] == "extra_forbidden":
            key = next(iter(flatten({key: value})), key)
            names = list(cls.names())
            misplaced = [name for name in names if name.endswith("." + key.split(".")[-1])]
            if misplaced:
                (nearest,) = difflib.get_close_matches(key, misplaced, n=1, cutoff=0)
                raise UserError(f"unknown {kind} {key!r}. Did you mean {nearest!r}?")
            raise unknown(kind, key, names)
        if problem["type"] == "missing":
            raise UserError(f"the {kind} {key!r} is required")
        if problem["type"] == "model_type":
            example = next(name for name in cls.names() if name.startswith(key + "."))
            raise UserError(f"{key!r} is a section: set one of its keys, such as {example!r}")
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        if isinstance(value, Mapping):
            raise UserError(f"bad {kind}s{f' in {key}' if key else ''}: {reason}")
        raise UserError(f"bad {kind} {key} = {value!r}: {reason}")

    @classmethod
    def names(cls) -> Iterator[str]:
        """Every setting's dotted name."""
        for name, field in cls.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                yield from (f"{name}.{key}" for key in field.annotation.names())
            else:
                yield name


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one table with dotted keys."""
    if not isinstance(values, Mapping):
        raise UserError('settings must be a dict, such as {"search.simulations": 64}')
    flat = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flatten`. Where a key is both a value and a table, the later one wins."""
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *sections, name = key.split(".")
        table = nested
        for section in sections:
            if not isinstance(table.get(section), dict):
                table[section] = {}
            table = table[section]
        table[name] = value
    return nested


def parse_overrides(items: Iterable[str]) -> dict[str, Any]:
    """From `KEY=VALUE` texts. A value is TOML, or else plain text."""
    values = {}
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not key or not equals:
            raise UserError(f"bad --set {item!r}: write KEY=VALUE, such as search.simulations=64")
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = text
    return flatten(values)
