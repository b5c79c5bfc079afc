"""The parts of the algorithm that settings choose by name: networks, losses, optimisers, rules of
search and players. azero's own are defined in the same way as a plug-in's."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import pydantic

from azero.base.errors import UserError, unknown
from azero.base.settings import Settings, nest

OWN_PACKAGES = ("azero", "azero_games")

_parts: dict[str, dict[str, Any]] = defaultdict(dict)  # classes, by kind and then by name


def is_own(module: str) -> bool:
    return module.partition(".")[0] in OWN_PACKAGES


class Part:
    """Defining a subclass with a `name` is all that it takes to offer it."""

    kind: ClassVar[str]  # in words, for messages
    reserved: ClassVar[tuple[str, ...]] = ()  # names that mean something without a class
    name: ClassVar[str] = ""
    Options: ClassVar[Any] = Settings  # its own settings

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        if not (name := vars(cls).get("name")):
            return
        if not isinstance(name, str) or not name.isidentifier():
            raise UserError(f"{cls.__name__}.name must be letters, digits and underscores")
        if not (isinstance(cls.Options, type) and issubclass(cls.Options, Settings)):
            raise UserError(f"{cls.__name__}.Options must be a subclass of azero.Settings")
        other = _parts[cls.kind].get(name)
        if name in cls.reserved or (other and is_own(other.__module__)):
            raise UserError(f"azero has its own {cls.kind} {name!r}: choose another name")
        _parts[cls.kind][name] = cls

    @classmethod
    def offered(cls) -> dict[str, type[Self]]:
        return dict(_parts[cls.kind])

    @classmethod
    def named(cls, name: str) -> type[Self]:
        if name not in _parts[cls.kind]:
            error = unknown(cls.kind, name, [*cls.reserved, *_parts[cls.kind]])
            raise UserError(f"{error} One of your own needs --plugin FILE.")
        return _parts[cls.kind][name]

    @classmethod
    def parse_options(
        cls, values: Mapping[str, Any], section: str, shared: type[Settings] = Settings
    ) -> Any:
        """Its `Options`, with those that are `shared` by its kind. Errors name the section."""
        holder = _holder(cls.Options, shared, section)
        return functools.reduce(getattr, section.split("."), holder.parse(nest({section: values})))


@functools.cache
def _holder(options: type[Settings], shared: type[Settings], section: str) -> type[Settings]:
    holder = options if issubclass(options, shared) else type("Options", (shared, options), {})
    for name in reversed(section.split(".")):
        field: dict[str, Any] = {name: (holder, ...)}
        holder = pydantic.create_model("Section", __base__=Settings, **field)
    return holder


def users_parts() -> tuple[type, ...]:
    """For the key of a cache: loading a plug-in again gives it new classes."""
    return tuple(c for kind in _parts.values() for c in kind.values() if not is_own(c.__module__))
