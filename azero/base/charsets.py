"""Which charset a user's text is in."""

import math
import re
from collections.abc import Sequence

import charset_normalizer

WESTERN = "cp1252"  # Latin-1 as Windows writes it
_ALWAYS = "utf_8", "utf_16", "utf_16_le", "utf_16_be", "latin_1"  # the last one fits any bytes
_NON_ASCII_WORD = re.compile(rb"[A-Za-z]{0,12}[\x80-\xff][A-Za-z\x80-\xff]*")
_WESTERN_CHAOS = 0.45  # the library's measure: real names stay below it, and other scripts do not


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


def looks_western(data: bytes) -> bool:
    """By its words that are not ASCII. A name or two would be lost among the rest of a file."""
    words = b"" if data.isascii() else b" ".join(_NON_ASCII_WORD.findall(data))
    matches = charset_normalizer.from_bytes(words, cp_isolation=[WESTERN], threshold=_WESTERN_CHAOS)
    return bool(matches)
