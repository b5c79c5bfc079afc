"""The part of a `Game` that reads and writes files of games and of test positions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from azero.rules.game_trees import GameTree
    from azero.rules.records import GameRecord, Imported, Problem


class Formats:
    suites: ClassVar[Mapping[str, Callable[[], Iterable["Problem"]]]] = {}
    """Named sets of test positions."""
    problem_readers: ClassVar[Mapping[str, Callable[[str], "Problem"]]] = {}
    """Readers of one line of a suite file, by the file's suffix."""
    record_suffix: ClassVar[str] = ".jsonl"
    """The suffix of the format that `write_record` writes."""
    record_readers: ClassVar[Mapping[str, Callable[[IO[bytes]], Iterator["Imported | str"]]]] = {}
    """By a file's suffix. A reader gives each game in the file, or else why it cannot."""
    tree_readers: ClassVar[Mapping[str, Callable[[IO[bytes]], Iterator["GameTree | str"]]]] = {}
    """Likewise, for a game with its variations and comments."""

    def write_record(self, record: "GameRecord", names: Sequence[str]) -> str:
        """One game as text. `names` are those of players 0 and 1."""
        return record.to_json(names) + "\n"

    def write_tree(self, game_tree: "GameTree") -> str:
        """A game with a format of its own overrides this, or else saves the main line alone."""
        if self.record_suffix == Formats.record_suffix:
            return game_tree.to_json() + "\n"
        return self.write_record(game_tree.record(), game_tree.names)
