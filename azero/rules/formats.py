"""The part of a `Game` that reads and writes files of games and of test positions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import IO, TYPE_CHECKING, ClassVar, NamedTuple, TypeAlias, TypeVar

from azero.base.errors import UserError

if TYPE_CHECKING:
    from azero.rules.game_trees import GameTree
    from azero.rules.records import GameRecord, Imported, Problem

MAX_IMPORTED_MOVES = 10_000  # in one game

Raw = TypeVar("Raw")
Read = TypeVar("Read")


class LeftOut(NamedTuple):
    """A game in a user's file that was not asked for."""

    names: Sequence[str]


Wanted: TypeAlias = Callable[[Sequence[str], Sequence[int]], bool]  # by names and ratings
Passage: TypeAlias = Callable[[Wanted], "list[Imported | LeftOut | str]"]
"""Reads some games of a file, perhaps on a worker. It may spare itself those that are unwanted."""
RecordReader: TypeAlias = Callable[[IO[bytes]], Iterator["Imported | str | Passage"]]


def check_length(moves: Sized) -> None:
    if len(moves) > MAX_IMPORTED_MOVES:
        raise UserError(f"it is over the limit of {MAX_IMPORTED_MOVES:,} moves")


def read_each(read: Callable[[Raw], Read], games: Iterable[Raw | str]) -> Iterator[Read | str]:
    """Each game, or why it cannot be read. A string among `games` is such a reason already."""
    for game in games:
        try:
            yield game if isinstance(game, str) else read(game)
        except UserError as error:
            yield str(error)


def read_here(reader: RecordReader, file: IO[bytes]) -> Iterator["Imported | str"]:
    """Every game of a file, or why it cannot be read."""
    for item in reader(file):
        games = item(lambda names, ratings: True) if callable(item) else [item]
        yield from (game for game in games if not isinstance(game, LeftOut))


class Formats:
    suites: ClassVar[Mapping[str, Callable[[], Iterable["Problem"]]]] = {}
    """Named sets of test positions."""
    problem_readers: ClassVar[Mapping[str, Callable[[str], "Problem"]]] = {}
    """Readers of one line of a suite file, by the file's suffix."""
    record_suffix: ClassVar[str] = ".jsonl"
    """The suffix of the format that `write_record` writes."""
    record_readers: ClassVar[Mapping[str, RecordReader]] = {}
    """By a file's suffix. A reader gives each game in the file, or else why it cannot.
    For large files it gives passages instead, so that every core can read."""
    tree_readers: ClassVar[Mapping[str, Callable[[IO[bytes]], Iterator["GameTree | str"]]]] = {}
    """Likewise, for a game with its variations and comments."""

    def write_record(self, record: "GameRecord", names: Sequence[str]) -> str:
        """One game as text. `names` are by player."""
        return record.to_json(names) + "\n"

    def write_tree(self, game_tree: "GameTree") -> str:
        """A game with a format of its own overrides this, or else saves the main line alone."""
        if self.record_suffix == Formats.record_suffix:
            return game_tree.to_json() + "\n"
        return self.write_record(game_tree.record(), game_tree.names)
