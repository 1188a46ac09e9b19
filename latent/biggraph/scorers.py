"""Scores of edges: f(s, r, d) = comparator(s, operator_r(d)), or a researcher's own."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from .. import products
from .operators import OPERATORS, Candidates, Relations, Vectors, squared_moduli

Scores = Float[Array, "n k"]

# Each is a function of x.y, |x|^2 and |y|^2, so that many pairs are compared by products.
COMPARATORS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "dot": lambda xy, xx, yy: xy,
    "cos": lambda xy, xx, yy: xy * _inverse_root(xx) * _inverse_root(yy),
    "l2": lambda xy, xx, yy: -jnp.sqrt(jnp.maximum(xx + yy - 2 * xy, 1e-12)),
    "squared_l2": lambda xy, xx, yy: 2 * xy - xx - yy,
}


class Scorer(NamedTuple):
    init: Callable[[PRNGKeyArray, int, int], Relations]
    """`(key, relations, dim)` to the relations' table."""
    edges: Callable[[Vectors, Relations, Vectors], Float[Array, " n"]]
    """f(s_i, r_i, d_i)."""
    sources: Callable[[Candidates, Relations, Vectors], Scores]
    """f(candidate_j, r_i, d_i)."""
    destinations: Callable[[Vectors, Relations, Candidates], Scores]
    """f(s_i, r_i, candidate_j)."""
    squares: Callable[[Array], Array] = jnp.square
    """The squared moduli of a factor's elements, for N3."""
    affine: bool = False
    """Whether f is affine in r, so that all relations are scored by one product."""

    def relations(self, s: Vectors, r: Relations, d: Vectors) -> Scores:
        """f(s_i, r_j, d_i)."""
        if not self.affine:
            of_row = jax.checkpoint(lambda row: self.edges(s, jnp.tile(row, (len(s), 1)), d))
            return jax.lax.map(of_row, r).T
        shift, slope = jax.vjp(lambda x: self.edges(s, x, d), jnp.zeros((len(s), r.shape[1])))
        return products.scores(slope(jnp.ones_like(shift))[0], r) + shift[:, None]


def compose(operator: str = "translation", comparator: str = "cos") -> Scorer:
    """By default the basic model, cos(s, r + d)."""
    g, compare = OPERATORS[operator], COMPARATORS[comparator]

    def init(key: PRNGKeyArray, relations: int, dim: int) -> Relations:
        return jnp.tile(g.identity(dim), (relations, 1))

    def edges(s: Vectors, r: Relations, d: Vectors) -> Array:
        moved = g.apply(r, d)
        return compare(jnp.vecdot(s, moved), _squares(s), _squares(moved))

    def sources(s: Candidates, r: Relations, d: Vectors) -> Scores:
        moved = g.apply(r, d)
        return compare(products.scores(moved, s), _squares(s)[None], _squares(moved)[:, None])

    def destinations(s: Vectors, r: Relations, d: Candidates) -> Scores:
        # For g(d) = A d + b, s . g(d) = (A^T s) . d + s . b.
        shift, transpose = jax.vjp(lambda x: g.apply(r, x), jnp.zeros_like(s))
        dots = products.scores(transpose(s)[0], d) + jnp.vecdot(s, shift)[:, None]
        return compare(dots, _squares(s)[:, None], g.squares(r, d))

    squares = squared_moduli if operator == "complex_diagonal" else jnp.square
    return Scorer(init, edges, sources, destinations, squares, comparator == "dot")


def from_function(score: Callable[[Array, Array, Array], Array]) -> Scorer:
    """A scorer from `score(s, r, d)` on three vectors of `dim` reals. Relations start normal."""

    def against(one: Callable[..., Array], candidates: Candidates, *kept: Array) -> Scores:
        row = jax.checkpoint(lambda edge: jax.vmap(lambda c: one(c, *edge))(candidates))
        return jax.lax.map(row, kept, batch_size=max(1, (1 << 21) // candidates.size))

    return Scorer(
        lambda key, relations, dim: jax.random.normal(key, (relations, dim)),
        jax.vmap(score),
        lambda s, r, d: against(score, s, r, d),
        lambda s, r, d: against(lambda d, s, r: score(s, r, d), d, s, r),
    )


def _squares(x: Vectors) -> Float[Array, " n"]:
    return (x * x).sum(-1)


def _inverse_root(x: Array) -> Array:
    return jax.lax.rsqrt(jnp.maximum(x, 1e-12))
