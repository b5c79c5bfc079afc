"""The plug-ins of this process, and the class that they make up for each game.

They come from the `azero.games` entry point, from `AZERO_PLUGINS`, and from `load_plugin`. Where
several serve one game, the later ones build on the earlier.
"""

import contextlib
import functools
import importlib.util
import logging
import os
import re
import sys
import zlib
from collections import ChainMap, Counter
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from azero.base.errors import UserError
from azero.base.files import user_path
from azero.base.parts import is_own
from azero.plugins import blame
from azero.plugins.importing import TABLES, Plugin, Source, import_plugin, modules_beside
from azero.rules.game import SHIPPED_MODELS, Game
from azero.rules.generic_encoder import GenericEncoder

log = logging.getLogger(__name__)

VARIABLE = "AZERO_PLUGINS"

_loaded: dict[str, Plugin] = {}  # by module, without those of entry points
_imported: dict[Path, dict[str, Path]] = {}  # the user's modules that each of them brought in


def load_plugin(plugin: str | Path) -> list[str]:
    """Adds the games and encoders of a Python file, a package's folder, or a module by name.

    It runs that code, here and on the workers of later calls. Loading it again takes up its
    changes. Returns the short names of its games.
    """
    _from_environment()
    return list(add(_source_of(str(plugin))).classes)


def add(source: Source) -> Plugin:
    for name in _imported.pop(source.path, {}):
        sys.modules.pop(name, None)
    for modules in _imported.values():
        for name, file in modules.items():
            if (twin := source.path.with_name(f"{name}.py")).exists() and twin != file:
                raise UserError(f"Python cannot import both {file} and {twin}: rename one")
    before = set(sys.modules)
    try:
        _loaded[source.module] = import_plugin(source)
    finally:
        beside = modules_beside(source.path)
        _imported[source.path] = {name: beside[name] for name in beside.keys() - before}
    blame.paths.add(source.path)
    game_class.cache_clear()
    return _loaded[source.module]


def loaded() -> list[Plugin]:
    _from_environment()
    return list(_loaded.values())


def has_plugins() -> bool:
    """Whether any are loaded or installed, other than azero's own games."""
    return bool(loaded()) or not all(is_own(entry.module) for entry in _entries())


def families() -> list[str]:
    """The games that have a plug-in, whether or not it works."""
    added = [family for plugin in loaded() for family in plugin.classes]
    return sorted({*added, *(entry.name for entry in _entries())})


@functools.cache
def game_class(family: str) -> type[Game]:
    """Imports only the entry points of that name, so one that is broken spoils no other game."""
    plugins = [_of_entry(entry) for entry in _entries() if entry.name == family] + loaded()
    plugins = [plugin for plugin in reversed(plugins) if family in plugin.classes]
    classes = list(dict.fromkeys(plugin.classes[family] for plugin in plugins))
    origin = " with ".join(str(p.source.path) for p in plugins if p.source.path in blame.paths)
    if not origin:
        return classes[0] if classes else Game
    encoders = tuple(dict.fromkeys(encoder for cls in classes for encoder in cls.encoders))
    names = Counter((encoder.name, encoder.version) for encoder in encoders)
    names[GenericEncoder.name, GenericEncoder.version] += 1
    if taken := [name for (name, _), count in names.items() if count > 1]:
        raise UserError(f"{origin}: {family} has an encoder named {taken[0]!r}: choose another")
    bases = tuple(a for a in classes if not any(b is not a and issubclass(b, a) for b in classes))
    merged = {name: dict(ChainMap(*(getattr(cls, name) for cls in classes))) for name in TABLES}
    return type(bases[0].__name__, bases, {"encoders": encoders, "origin": origin, **merged})


def game_classes() -> dict[str, type[Game]]:
    """Those of the plug-ins that work, by family."""
    classes = {}
    for family in families():
        with contextlib.suppress(UserError):
            classes[family] = game_class(family)
    return classes


def shipped_models() -> dict[str, list[Path]]:
    """By family. azero's own games are slow to import, and their folders tell as much."""
    if has_plugins():
        return {family: cls.shipped_models() for family, cls in game_classes().items()}
    specs = {entry.name: importlib.util.find_spec(entry.module) for entry in _entries()}
    folders = {family: Path(spec.origin or "").parent for family, spec in specs.items() if spec}
    return {family: sorted(folders[family].glob(SHIPPED_MODELS)) for family in sorted(folders)}


def of_all_games(table: str) -> dict[str, Any]:
    """One of a game's mappings, such as `suites`, joined over all games."""
    return {k: v for cls in game_classes().values() for k, v in getattr(cls, table).items()}


@functools.cache
def _from_environment() -> None:
    """These are there for every command, so one that is broken brings only a warning."""
    for name in filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)):
        try:
            add(_source_of(name))
        except UserError as error:
            log.warning("%s: %s", VARIABLE, error)


@functools.cache
def _entries() -> list[EntryPoint]:
    """azero's own come first."""
    found = entry_points(group="azero.games")
    return sorted(found, key=lambda entry: (not is_own(entry.module), entry.value))


@functools.cache
def _of_entry(entry: EntryPoint) -> Plugin:
    source = Source(entry.module, _path_of(entry.module) or Path(entry.module))
    if not is_own(entry.module):
        blame.paths.add(source.path)
    plugin = import_plugin(source, entry.attr or "", entry.name)
    return plugin._replace(classes={entry.name: Game} | plugin.classes)


def _source_of(name: str) -> Source:
    path = user_path(name).resolve()
    path = path.parent if path.name == "__init__.py" else path
    if path.is_file() and path.suffix.lower() == ".py":
        return Source(f"azero_plugin_{zlib.crc32(os.fsencode(path)):08x}", path)
    if name and (path / "__init__.py").is_file():
        if not path.name.isidentifier() or _path_of(path.name) not in (None, path):
            raise UserError(f"rename the plug-in {path}: Python cannot import it as {path.name!r}")
        return Source(path.name, path)
    if re.fullmatch(r"\w+(\.\w+)*", name) and not name.endswith(".py"):
        if found := _path_of(name):
            return Source(name, found)
        top = Path(name.partition(".")[0]).resolve()  # Python may not look in the current folder
        if (top / "__init__.py").is_file():
            return Source(name, top)
        if top.with_suffix(".py").is_file():
            return Source(name, top.with_suffix(".py"))
    raise UserError(
        f"there is no plug-in {name!r}: name a .py file, a folder with an __init__.py, or a module"
    )


def _path_of(module: str) -> Path | None:
    """The file or folder of a module's top-level package, found without running it."""
    top = module.partition(".")[0]
    if file := getattr(sys.modules.get(top), "__file__", None):
        path = Path(file)
    elif (spec := importlib.util.find_spec(top)) and spec.origin:
        path = Path(spec.origin)
    else:
        return None
    return path.parent if path.name == "__init__.py" else path
