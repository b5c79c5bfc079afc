"""Which charset a user's text is in."""

import math
from collections.abc import Sequence

import charset_normalizer

WESTERN = "cp1252"  # Latin-1 as Windows writes it
_ALWAYS = "utf_8", "utf_16", "utf_16_le", "utf_16_be", "latin_1"  # the last one fits any bytes


def charsets_of(data: bytes, declared: str = WESTERN, others: Sequence[str] = ()) -> list[str]:
    """The codecs that fit the bytes, the likeliest first. There is always one.

    The library's own order rests on letter counts, which a short text misleads. So UTF-8 comes
    first, as a converted file often keeps its old declaration, and then the declared one.
    """
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=[declared, *others, *_ALWAYS], threshold=math.inf
    )

    def doubt(name: str) -> tuple[bool, ...]:
        start = data[:4].decode(name, "ignore")  # a wrong width or byte order shows at once
        wide = name.startswith("utf_16")
        return "\0" in start, name != "utf_8", name != declared, wide, not start[:1].isascii()

    return sorted((name for match in matches for name in match.could_be_from_charset), key=doubt)
