"""Translation presets. docs/results.md gives the scores to expect."""

PRESETS = {
    f"{prefix}en-{language}": {
        "source": f"{vectors}-en",
        "target": f"{vectors}-{language}",
        "test_dictionary": f"dictionaries/en-{language}.test",
    }
    for prefix, vectors in {"": "vectors", "fasttext-": "fasttext"}.items()
    for language in ("es", "de")
}
