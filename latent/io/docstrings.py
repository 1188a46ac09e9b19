"""The built-in corpus: the prose in the docstrings of the installed scientific packages."""

import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path

PACKAGES = ("numpy", "scipy", "jax")

_TESTS = {"tests", "internal_test_util"}
_DOCSTRING = re.compile(r'^ *r?"""(.*?)"""', re.DOTALL | re.MULTILINE)
_MARKUP = re.compile(r":\w+:`[^`]*`|https?://\S+")


def paragraphs() -> Iterator[str]:
    """Each distinct paragraph, without the examples. Nothing is imported."""
    seen = set()
    for path in _sources():
        for docstring in _DOCSTRING.findall(path.read_text("utf-8")):
            for paragraph in re.split(r"\n\s*\n", docstring):
                text = " ".join(_MARKUP.sub("", paragraph).split())
                if ">>>" not in text and text not in seen:
                    seen.add(text)
                    yield text


def _sources() -> Iterator[Path]:
    for package in PACKAGES:
        spec = importlib.util.find_spec(package)
        assert spec and spec.origin
        folder = Path(spec.origin).parent
        paths = sorted(folder.rglob("*.py"))
        yield from (p for p in paths if not _TESTS.intersection(p.relative_to(folder).parts))
