"""Which charset a user's text is in."""

import math
from collections.abc import Sequence

import charset_normalizer

WESTERN = "cp1252"  # Latin-1 as Windows writes it
_ALWAYS = "utf_8", "utf_16", "utf_16_le", "utf_16_be", "latin_1"  # the last one fits any bytes
_GARBLED = 3  # a chaos that no text has, but UTF-16 does if it is read byte by byte


def charsets_of(data: bytes, declared: str = WESTERN, others: Sequence[str] = ()) -> list[str]:
    """The codecs that fit the bytes, the likeliest first. There is always one.

    UTF-8 comes before the declared one, since a converted file often keeps its old declaration.
    """
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=[declared, *others, *_ALWAYS], threshold=math.inf
    )
    chaos = {name: match.chaos for match in matches for name in match.could_be_from_charset}
    return sorted(chaos, key=lambda n: (chaos[n] > _GARBLED, n != "utf_8", n != declared))
