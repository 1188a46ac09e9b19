"""The data that an experiment uses when it is given none."""

from collections.abc import Iterator

from latent.io import docstrings

TEXT = (
    "A text file, folder, glob or data set's name; by default the installed packages' docstrings."
)
ROWS = "An array, table, image folder, vector file or data set's name; by default small digits."
WORDS = ("matrix", "integer", "gaussian", "sine", "gpu", "faster")
"""Words of the docstrings whose neighbours a person can judge."""


def text() -> Iterator[str]:
    print(f"Learning from the docstrings of {', '.join(docstrings.PACKAGES)}.", flush=True)
    return docstrings.paragraphs()


def digits() -> dict:
    """scikit-learn's 1,797 digits of 8 x 8 pixels, with their labels."""
    from sklearn.datasets import load_digits  # noqa: PLC0415

    print("Learning from scikit-learn's handwritten digits.", flush=True)
    found = load_digits()
    return {"x": (found.images / 16).astype("float32"), "labels": found.target}
