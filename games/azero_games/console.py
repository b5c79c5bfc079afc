"""Standard input, for the engine protocols."""

from collections.abc import Iterator
from typing import IO


def bounded_lines(source: IO[bytes], limit: int) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is whole. Of one over `limit` bytes, only the start is kept."""
    source = getattr(source, "raw", source)  # a buffer's lock would hold up the interpreter's exit
    while line := source.readline(limit + 1):
        rest = line if len(line) > limit else b""
        while rest and not rest.endswith(b"\n"):
            rest = source.readline(limit)
        yield line.decode(errors="replace"), len(line) <= limit
