"""The tour. A chapter prints what it measured, and returns its picture."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import latent
from latent import search
from latent.io import corpus
from latent.text import cooccurrence, windows

QUESTIONS = [("king", "man", "woman", "queen"), ("dog", "old", "young", "puppy")]
"""a - b + c, and the word that we hope for."""

COMMON_WORDS = 2000
"""Matrices of pairs are over this many of the most frequent words."""


@dataclasses.dataclass
class Tour:
    """The data, and the models that chapters share. Each is fitted when it is first needed."""

    text: str
    images: str
    documents: str
    workdir: Path

    @functools.cached_property
    def skipgram(self) -> latent.fit.WordModel:
        """With one worker, so that the ranks do not depend on the number of cores."""
        folder = self.workdir / "word2vec"
        return latent.fit.word2vec(self.text, workers=1, workdir=folder, verbose=True)

    @functools.cached_property
    def pca(self) -> latent.fit.PCAModel:
        return latent.fit.pca(self.images, variance=0.99, workdir=self.workdir / "pca")

    @functools.cached_property
    def lsa(self) -> latent.fit.LSAModel:
        return latent.fit.lsa(self.documents, workdir=self.workdir / "lsa")

    @functools.cached_property
    def vae(self) -> latent.fit.VAEModel:
        brief: dict[str, Any] = {"dim": 10, "epochs": 10, "test_samples": 1, "alpha_curve": False}
        return latent.fit.vae(self.images, workdir=self.workdir / "vae", verbose=True, **brief)

    @functools.cached_property
    def pairs(self) -> np.ndarray:
        """How often skip-gram meets each pair of common words. The last row is all the others."""
        settings = self.skipgram.settings
        ids, (names, counts), _ = corpus.encode(self.text, min_count=settings.min_count)
        keep = windows.keep_probability(counts, settings.subsample)
        rng, common = np.random.default_rng(0), min(COMMON_WORDS, len(names) - 1)
        blocks = np.array_split(ids, 1 + len(ids) // 1_000_000)
        thinned = (windows.subsample(rng, block, keep).clip(max=common) for block in blocks)
        return cooccurrence.count(thinned, common + 1, settings.window).matrix.toarray()


def analogies(tour: Tour) -> Figure:
    """Arithmetic on words"""
    embedding, (figure, panels) = tour.skipgram.embedding, _canvas(len(QUESTIONS), 9, 3.2)
    unit = search.unit(embedding.vectors)
    for (a, b, c, hope), panel in zip(QUESTIONS, panels, strict=True):
        panel.set(title=f"{a} - {b} + {c}", xlabel="Cosine")
        if absent := [word for word in (a, b, c, hope) if word not in embedding]:
            print(f"{a} - {b} + {c}: the text has too little of {', '.join(absent)}.")
            continue
        query = np.array([1, -1, 1]) @ search.unit(embedding[[a, b, c]])
        cosines = dict(zip(embedding.names, unit @ query / np.linalg.norm(query), strict=True))
        ranked = sorted(cosines, key=cosines.__getitem__, reverse=True)
        others = [word for word in ranked if word not in (a, b, c)]
        alone = np.sum(unit @ unit[embedding.row(a)] > embedding.similarity(a, hope) + 1e-6)
        print(f"{a} - {b} + {c} is nearest to {', '.join(ranked[:5])}.")
        print(f"  Of {len(ranked):,} words, {hope} ranks {ranked.index(hope) + 1:,};")
        print(f"  without the question's words, {others.index(hope) + 1:,};")
        print(f"  as a plain neighbour of {a}, {alone:,}.")

        shown = list(dict.fromkeys([*ranked[:8], hope]))[::-1]
        labels = [f"{ranked.index(word) + 1:,}. {word}" for word in shown]
        colours = [{a: "0.7", b: "0.7", c: "0.7", hope: "C1"}.get(word, "C0") for word in shown]
        panel.barh(labels, [cosines[word] for word in shown], color=colours)
    return figure


def interpolation(tour: Tour) -> Figure:
    """From one image to another, through pixels and through latents"""
    pca, shares = tour.pca, np.linspace(0, 1, 9)
    if not pca.layout.pixels or len(pca.embedding) < 8:
        raise latent.InputError(f"{tour.images} must hold eight images or more.")
    ends = pca.read(tour.images).x[np.arange(-8, 0)].reshape(4, 2, *pca.layout.shape)

    def line(pair: np.ndarray) -> np.ndarray:
        return np.array([(1 - t) * pair[0] + t * pair[1] for t in shares])

    paths = {
        "Pixels": [line(pair) for pair in ends],
        "PCA's latents": [pca.decode(line(pca.encode(pair))) for pair in ends],
        "A VAE's latents": [tour.vae.interpolate(pair, len(shares)) for pair in ends],
    }
    figure, panels = _canvas(len(paths), 10, 1.9)
    for (name, rows), panel in zip(paths.items(), panels, strict=True):
        panel.imshow(np.vstack([np.hstack(list(row)) for row in rows]).clip(0, 1), cmap="gray_r")
        panel.set(title=name, xticks=[], yticks=[])
        grey = np.mean(abs(np.array(rows) - 0.5) < 0.25, axis=(0, *range(2, ends.ndim)))
        print(
            f"{name:16} {grey[0]:.1%} of pixels are mid-grey at the start, {grey[4]:.1%} halfway."
        )
    return figure


def spectra(tour: Tour) -> Figure:
    """Error against rank, for a steep spectrum and a flat one"""
    filled = tour.lsa.documents.vectors.any(axis=1).sum()  # Each has length 1, so this is |X|^2.
    shares = {
        "Images": tour.pca.spectrum.variances / tour.pca.spectrum.total,
        "Documents": tour.lsa.params.s**2 / filled,
    }
    figure, (left, right) = _canvas(2, 9, 3.2)
    for name, share in shares.items():
        ranks, errors = np.arange(1, len(share) + 1), 1 - np.cumsum(share)
        left.loglog(ranks, share, label=name)
        right.plot(ranks, errors)
        print(f"{name:10} {_at_ranks(errors)}")
    left.set(xlabel="Component", ylabel="Share of the squared norm")
    right.set(xlabel="Rank", ylabel="Share left as error", ylim=(0, 1))
    left.legend()
    return figure


def tables(tour: Tour) -> Figure:
    """One table, against separate U and V"""
    m = cooccurrence.weigh(tour.pairs, "ppmi", smoothing=1).toarray()[:-1, :-1]
    values = np.linalg.eigvalsh(m)
    kept = {
        "One table, $Y Y^T$": values[::-1].clip(min=0),  # Y Y^T has no negative eigenvalue.
        "Two tables, $U V^T$": np.sort(abs(values))[::-1],
    }
    print(f"{np.sum(values < 0):,} of the {len(m):,} eigenvalues of positive PMI are negative.")
    figure, (left, right) = _canvas(2, 9, 3.2)
    left.hist(values, bins=60, range=(-abs(values[0]), abs(values[0])), color="0.6")
    for name, part in kept.items():
        errors = 1 - np.cumsum(part**2) / np.sum(values**2)
        right.semilogx(np.arange(1, len(m) + 1), errors, label=name)
        print(f"{name.partition(',')[0]:10} {_at_ranks(errors)}")
    left.set(xlabel="Eigenvalue, without the few largest", ylabel="Count")
    right.set(xlabel="Rank", ylabel="Share left as error", ylim=(0, 1))
    right.legend()

    u, v = tour.skipgram.export("input"), tour.skipgram.export("output")
    for word in [word for word in ("dog", "eat", "three") if word in u]:
        contexts = np.argsort(-(v.vectors[:COMMON_WORDS] @ u[word]))[:6]
        print(f"\n{word} is like:      {', '.join(name for name, _ in u.nearest(word, 6))}")
        print(f"{word} occurs with:  {', '.join(v.names[row] for row in contexts)}")
    return figure


def pmi(tour: Tour) -> Figure:
    """Skip-gram's scores, against shifted PMI"""
    model, n = tour.skipgram, tour.pairs
    noise = model.vocabulary.counts**0.75 / np.sum(model.vocabulary.counts**0.75)
    w, c = np.nonzero(n[:-1, :-1] >= 5)
    if len(w) < 2:
        raise latent.InputError(f"{tour.text} is too short to estimate PMI from.")
    shifted = np.log(n[w, c] / n.sum(axis=1)[w] / noise[c]) - np.log(model.settings.negatives)
    scores = (model.params.u[: len(n)] @ model.params.v[: len(n)].T)[w, c]
    for least in (5, 50, 500):
        if np.sum(chosen := n[w, c] >= least) > 1:
            x, y = shifted[chosen], scores[chosen]
            print(
                f"{len(x):9,} pairs met {least:3} times or more: correlation "
                f"{np.corrcoef(x, y)[0, 1]:.2f}, slope {np.polyfit(x, y, 1)[0]:.2f}, "
                f"mean gap {np.mean(y - x):+.2f}"
            )
    figure, (panel,) = _canvas(1, 5.5, 4.2)
    figure.colorbar(panel.hexbin(shifted, scores, gridsize=50, bins="log"), label="Pairs")
    panel.axline((0, 0), slope=1, color="C3", linewidth=1)
    panel.set(xlabel=r"PMI$(w, c) - \log k$", ylabel=r"$u_w \cdot v_c$")
    return figure


CHAPTERS = {f.__name__: f for f in (analogies, interpolation, spectra, tables, pmi)}


def _at_ranks(errors: np.ndarray) -> str:
    ranks = sorted({min(rank, len(errors)) for rank in (10, 100, 300, len(errors))})
    return ", ".join(f"{abs(errors[rank - 1]):.1%} left at rank {rank:,}" for rank in ranks)


def _canvas(panels: int, width: float, height: float) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(1, panels, squeeze=False)[0]
