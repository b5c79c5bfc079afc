"""The part of a `Game` that shows positions and moves to people, and reads their moves."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from pyspiel import State

from azero.base.errors import UserError
from azero.rules.picture import Picture


class Count(NamedTuple):
    value: float  # player 0's
    owners: list[int]  # in line with `Game.ownership`


class Notation(ABC):
    @abstractmethod
    def legal_actions(self, state: State) -> list[int]: ...

    def draw(self, state: State) -> str:
        """The board as text."""
        return str(state).rstrip()

    def picture(self, state: State, viewer: int) -> Picture | None:
        """The board as shapes, from that player's side. Without one, `draw` serves."""
        return None

    def count(self, state: State) -> Count | None:
        """A terminal state as people score it, where that is not how the rules here do."""
        return None

    def move_number(self, state: State) -> str:
        """That of the next move, where records do not simply count from 1."""
        return ""

    def side_name(self, player: int) -> str:
        """To go with `draw`. A picture has names of its own."""
        return f"player {player}"

    def format_action(self, state: State, action: int) -> str:
        """A move's name, which no other legal move may share."""
        return state.action_to_string(action)

    def parse_action(self, state: State, text: str) -> int:
        """The legal action that a person or an engine means by `text`."""
        names = {self.format_action(state, a): a for a in self.legal_actions(state)}
        wanted = "".join(text.split())
        for spelling in (str, str.casefold):
            matches = [
                a for n, a in names.items() if spelling("".join(n.split())) == spelling(wanted)
            ]
            if len(matches) == 1:
                return matches[0]
        shown = ", ".join(list(names)[:12]) + (", ..." if len(names) > 12 else "")
        raise UserError(f"{text!r} is not a legal move here; the legal moves are {shown}")
