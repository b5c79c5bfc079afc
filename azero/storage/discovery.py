"""Finding runs in the folders that a user names."""

import contextlib
import functools
import itertools
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from azero.base.errors import UserError
from azero.base.files import read_toml, stamp_of
from azero.storage.folder import RunFolder

_DEPTH = 2  # of the folders below one that is named


def find_runs(paths: Iterable[Path]) -> dict[str, RunFolder]:
    """Each path is a run, or holds runs. A run's name is its folder's, from there on."""
    runs: dict[str, RunFolder] = {}
    seen = set[Path]()
    for path in paths:
        for folder in _runs_in(path, _DEPTH):
            if (place := folder.resolve()) in seen:
                continue
            seen.add(place)
            name = place.name if folder == path else folder.relative_to(path).as_posix()
            runs[free_name(name, runs)] = RunFolder(folder)
    return runs


def is_run(path: Path) -> bool:
    run = RunFolder(path)
    return run.config.is_file() and (run.metrics.is_file() or run.model.is_file())


def game_of(run: RunFolder) -> str:
    """Empty if its config cannot be read."""
    return _game_in(run.config, stamp_of(run.config))


@functools.lru_cache(4096)
def _game_in(config: Path, stamp: object) -> str:
    try:
        return str(read_toml(config).get("game", ""))
    except UserError:
        return ""


def free_name(name: str, taken: Container[str]) -> str:
    """One that JSON and Protobuf can carry, with a number after it if need be."""
    name = name.encode(errors="replace").decode()
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _runs_in(path: Path, depth: int) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        if is_run(path):
            yield path
        elif depth:
            for inner in sorted(path.iterdir()):
                if not inner.name.startswith("."):
                    yield from _runs_in(inner, depth - 1)
