"""The models that a request may name. Each is loaded when it is first asked for, and shared."""

import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import safetensors

from azero.base.errors import UserError, unknown
from azero.base.files import stamp_of
from azero.frontends.serving.access import MAX_NAME, requested_game
from azero.inference.evaluator import Loaded
from azero.networks.model import Model
from azero.rules.game import Game
from azero.storage import library
from azero.storage.discovery import find_runs, free_name, game_of
from azero.storage.folder import RunFolder

MAX_LOADED = 8  # pairs of a model and a board; the one that has been idle longest makes room

Kind = Literal["shipped", "named", "file", "run", "checkpoint"]
_Stamp = tuple[int, int, int]  # changes when a file is replaced


@dataclass(frozen=True)
class Entry:
    name: str
    kind: Kind
    path: Path
    game: str
    description: str
    steps: int


class Shelf:
    """The shipped models, the user's named ones, and those of `paths`: files, runs or folders.

    A run's name stands for its newest weights, and RUN@STEP for a checkpoint.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._loaded = functools.lru_cache(MAX_LOADED)(_load)
        self._trusted: set[str] = set()  # games that a request may name, with any parameters
        self.refresh()

    def refresh(self) -> None:
        """Looks at the disk again."""
        entries: dict[str, Entry] = {}
        self.runs = find_runs(self._paths)
        for name, kind, path in self._files():
            if facts := _facts(path, stamp_of(path)):
                name = free_name(name, {*entries, "pretrained"})
                entries[name] = Entry(name, kind, path, *facts)
        self.entries = entries
        self.games = {e.game for e in entries.values()} | set(map(game_of, self.runs.values()))
        self._trusted |= self.games

    def find_runs(self) -> dict[str, RunFolder]:
        """Looks for runs alone, which is much quicker than `refresh`."""
        self.runs = find_runs(self._paths)
        return self.runs

    def game(self, text: str) -> Game:
        return requested_game(text, self._trusted)

    def trusted_game(self, text: str) -> Game:
        """One from the user's own files, which requests may name from now on."""
        self._trusted.add(text)
        return self.game(text)

    def models_for(self, game: Game) -> list[Entry]:
        """Those of its family. Its `pretrained` comes first, and then any other shipped one."""
        own = [e for e in self.entries.values() if e.game.partition("(")[0] == game.family]
        default = library.pretrained(game)
        return sorted(own, key=lambda entry: (entry.kind != "shipped", entry.path != default))

    def load(self, name: str, game: str = "") -> Loaded:
        """As it is on disk now, for `game` or else for its own."""
        entry = self._find(name[:MAX_NAME], game)
        try:
            return self._loaded(entry.path, stamp_of(entry.path), self.game(game or entry.game))
        except UserError as error:
            raise UserError(str(error).replace(str(entry.path), entry.name)) from None

    def version_of(self, name: str) -> _Stamp | None:
        """It changes when that model's file does."""
        return stamp_of(entry.path) if (entry := self.entries.get(name)) else None

    def _find(self, name: str, game: str) -> Entry:
        if name == "pretrained":
            path = library.model_path(name, self.game(game) if game else None)
            name = next((e.name for e in self.entries.values() if e.path == path), name)
        if name not in self.entries:
            self.refresh()
        if name not in self.entries:
            raise unknown("model", name, self.entries)
        return self.entries[name]

    def _files(self) -> Iterator[tuple[str, Kind, Path]]:
        yield from ((name, "shipped", path) for name, path in library.shipped().items())
        for name, run in self.runs.items():
            yield name, "run", run.model
            for step, folder in reversed(run.checkpoint_folders().items()):
                yield f"{name}@{step}", "checkpoint", RunFolder(folder).model
        yield from ((path.stem, "file", path) for path in self._paths if path.is_file())
        yield from ((name, "named", path) for name, path in library.listed().items())


def _load(path: Path, stamp: _Stamp | None, game: Game) -> Loaded:
    return Loaded.of(game, Model.load(path))


@functools.lru_cache(4096)
def _facts(path: Path, stamp: _Stamp | None) -> tuple[str, str, int] | None:
    """A model's game, description and steps, without reading its weights."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            facts = json.loads(file.metadata()["azero"])
        steps = int(facts["provenance"].get("steps", 0))
        return str(facts["game"]), str(facts.get("description", "")), steps
    except (OSError, safetensors.SafetensorError, ValueError, KeyError, TypeError):
        return None
