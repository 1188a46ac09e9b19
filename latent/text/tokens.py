"""Splits prose in any script into lower-case words."""

import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}\p{{Katakana}}ー]]"
_TOKEN = regex.compile(
    rf"""\n
    | {_LETTER} (?: {_LETTER}+ | \p{{M}} | ['_\u200c\u200d](?={_LETTER}) )*
    | [\p{{Katakana}}ー]+
    | [[{_UNSPACED}]&&[\p{{L}}\p{{N}}]] \p{{M}}*""",
    regex.VERBOSE | regex.VERSION1,
)
_SEGMENT = r"\n|[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}]+|['_\u200c\u200d](?=[\p{L}\p{N}]))*"
_SOFT_HYPHEN = "\u00ad"


def prose(text: str) -> list[str]:
    """The words of `text` in NFKC lower case, with "\\n" for each line end.

    A word is a run of letters, marks and digits, which may hold an apostrophe, an underscore or
    a zero-width joiner. Scripts that are written without spaces give a token a character, but
    for katakana, whose runs are words.
    """
    return _TOKEN.findall(_plain(text))


def segmented(text: str) -> list[str]:
    """As `prose`, for text with spaces put between its words: a run in any script stays whole."""
    return regex.findall(_SEGMENT, _plain(text))


def is_segmented(text: str) -> bool:
    """Whether Chinese or Japanese stands in short runs between spaces, and not in whole clauses."""
    letter = r"[\p{Han}\p{Hiragana}]"
    runs = regex.findall(f"{letter}+", text)
    spaced = len(regex.findall(f"{letter}[ \t\u3000]+(?={letter})", text))
    return 4 * spaced > len(runs) and len(runs) < sum(map(len, runs)) < 3 * len(runs)


def has_segments(words: str) -> bool:
    """Whether there is a word that `prose` would have cut into characters."""
    return bool(regex.search(r"[\p{Han}\p{Hiragana}]{2}", words))


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower()
    return text.replace("\u2019", "'").replace(_SOFT_HYPHEN, "")
