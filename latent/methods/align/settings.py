"""The settings of translation by rotation."""

import dataclasses

from ...settings import Settings, automatic, held_out, refit, setting


@dataclasses.dataclass(frozen=True)
class Align(Settings):
    """Translations between two embeddings, found by rotating one into the other."""

    source: str | None = setting(None, "A run, vector file or data set, most frequent names first.")
    target: str | None = setting(None, "The other embedding.")
    train_dictionary: str | None = setting(None, "Pairs of names to learn from; by default none.")
    test_dictionary: str | None = setting(None, "Pairs of names to test on; by default none.")
    mode: str = automatic(
        "Start from no pairs, from the names that both share, or from train_dictionary if given.",
        choices=("unsupervised", "identical", "supervised"),
    )
    held_out: float | None = held_out("train_dictionary's names", "a fifth, and 1,000 at most")
    refit: bool = refit()
    limit: int = setting(200_000, "Read only this many names of each.", least=20)
    search_words: int = setting(4000, "Names that the search uses.", least=20, most=20_000)
    restarts: int = setting(6, "Most searches; it stops once two agree.", least=2, most=1000)
    refine_words: int = setting(20_000, "Names that the last refinements use.", least=20)
    refinements: int = setting(
        8, "Rounds of learning from mutual best matches.", least=0, most=1000
    )
    whiten: bool = setting(True, "Whiten both spaces around the rotation.")
    reweight: float = setting(
        0.5, "Weigh each axis by its correlation to this power.", least=0, most=2
    )
