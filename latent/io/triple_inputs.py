"""What can be known of a knowledge graph's input before its edges are read."""

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from . import files, triples


def given(data: triples.Triples, extras: Mapping[str, Any]) -> dict[str, Any]:
    """The `triples.parts` and any `extras`, in forms that can be read twice."""

    def lasting(part: Any) -> Any:
        if isinstance(part, str | os.PathLike):
            return files.find_shards(part)
        return list(part) if isinstance(part, Iterator) else part

    parts = {**triples.parts(data), **{name: part for name, part in extras.items() if part}}
    return {name: lasting(part) for name, part in parts.items()}


def lines(parts: Mapping[str, Any]) -> float:
    """About how many the files have, judged by their first ones. Compressed files have more."""
    total = 0.0
    for file in (f for part in parts.values() if isinstance(part, files.Shards) for f in part):
        with file.open() as stream:
            head = stream.read(1 << 16)
        total += (file.system.size(file.path) or 0) * head.count(b"\n") / max(1, len(head))
    return total


def fingerprint(parts: Mapping[str, Any], **layout: Any) -> str:
    """Of the files' bytes, which is far quicker than reading them as edges."""
    digest = hashlib.sha256()
    for name, part in sorted(parts.items()):
        if isinstance(part, files.Shards):
            items: Iterable = map(files.digest, part)
        elif name in triples.SPLITS:
            items = triples.rows(part, **layout)
        else:
            items = triples.mapping(part).items()
        for item in itertools.chain([name], items):
            digest.update(repr(item).encode())
    return digest.hexdigest()
