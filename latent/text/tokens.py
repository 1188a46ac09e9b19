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
_SOFT_HYPHEN = "\u00ad"


def prose(text: str) -> list[str]:
    """The words of `text` in NFKC lower case, with "\\n" for each line end.

    A word is a run of letters, marks and digits, which may hold an apostrophe, an underscore or
    a zero-width joiner. Scripts that are written without spaces give a token a character, but
    for katakana, whose runs are words.
    """
    text = unicodedata.normalize("NFKC", text).lower()
    return _TOKEN.findall(text.replace("\u2019", "'").replace(_SOFT_HYPHEN, ""))
