"""What an encoder's numbers mean, for people who write it again in another language."""

from collections.abc import Sequence
from typing import NamedTuple


class Legend(NamedTuple):
    about: str  # how the inputs are laid out, and the terms that the features use
    policy: str  # which logit belongs to which move
    planes: Sequence[str] = ()  # one sentence for each, in order
    nodes: Sequence[str] = ()  # likewise for the features of a node
    edges: Sequence[str] = ()
