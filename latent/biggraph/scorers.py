"""Scores of edges: f(s, r, d) = comparator(s, operator_r(d)), or a researcher's own."""

import abc
import dataclasses
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from .. import products
from ..errors import require_choice
from .operators import OPERATORS, Candidates, Relations, Vectors, squared_moduli

Scores = Float[Array, "n k"]

# Each is a function of x.y, |x|^2 and |y|^2, so that many pairs are compared by products.
COMPARATORS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "dot": lambda xy, xx, yy: xy,
    "cos": lambda xy, xx, yy: xy * _inverse_root(xx) * _inverse_root(yy),
    "l2": lambda xy, xx, yy: -jnp.sqrt(jnp.maximum(xx + yy - 2 * xy, 1e-12)),
    "squared_l2": lambda xy, xx, yy: 2 * xy - xx - yy,
}


class Scorer(abc.ABC):
    """Scores edges one by one, or each against many candidates."""

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray, relations: int, dim: int) -> Relations:
        """The relations' table."""

    @abc.abstractmethod
    def edges(self, s: Vectors, r: Relations, d: Vectors) -> Float[Array, " n"]:
        """f(s_i, r_i, d_i)."""

    @abc.abstractmethod
    def sources(self, s: Candidates, r: Relations, d: Vectors, bfloat16: bool = False) -> Scores:
        """f(s_j, r_i, d_i)."""

    @abc.abstractmethod
    def destinations(
        self, s: Vectors, r: Relations, d: Candidates, bfloat16: bool = False
    ) -> Scores:
        """f(s_i, r_i, d_j)."""

    def relations(
        self, s: Vectors, r: Float[Array, "k size"], d: Vectors, bfloat16: bool = False
    ) -> Scores:
        """f(s_i, r_j, d_i)."""
        of_row = jax.checkpoint(lambda row: self.edges(s, jnp.tile(row, (len(s), 1)), d))
        return jax.lax.map(of_row, r).T

    def squares(self, x: Array) -> Array:
        """The squared moduli of a factor's elements, for N3."""
        return jnp.square(x)


@dataclasses.dataclass(frozen=True)
class Composed(Scorer):
    """The scorer comparator(s, operator_r(d)) of Lerer et al. (2019); by default cos(s, r + d).

    Args:
        operator: "none", "translation", "diagonal", "complex_diagonal", "linear" or "affine".
        comparator: "dot", "cos", "l2" or "squared_l2".
    """

    operator: str = "translation"
    comparator: str = "cos"

    def __post_init__(self) -> None:
        require_choice("operator", self.operator, OPERATORS)
        require_choice("comparator", self.comparator, COMPARATORS)

    def init(self, key: PRNGKeyArray, relations: int, dim: int) -> Relations:
        return jnp.tile(OPERATORS[self.operator].identity(dim), (relations, 1))

    def edges(self, s: Vectors, r: Relations, d: Vectors) -> Float[Array, " n"]:
        moved = OPERATORS[self.operator].apply(r, d)
        return COMPARATORS[self.comparator](jnp.vecdot(s, moved), _squares(s), _squares(moved))

    def sources(self, s: Candidates, r: Relations, d: Vectors, bfloat16: bool = False) -> Scores:
        moved = OPERATORS[self.operator].apply(r, d)
        dots = products.scores(moved, s, bfloat16)
        return COMPARATORS[self.comparator](dots, _squares(s)[None], _squares(moved)[:, None])

    def destinations(
        self, s: Vectors, r: Relations, d: Candidates, bfloat16: bool = False
    ) -> Scores:
        g, dot = OPERATORS[self.operator], functools.partial(products.scores, bfloat16=bfloat16)
        # For g(d) = A d + b, s . g(d) = (A^T s) . d + s . b.
        shift, transpose = jax.vjp(lambda x: g.apply(r, x), jnp.zeros_like(s))
        dots = dot(transpose(s)[0], d) + jnp.vecdot(s, shift)[:, None]
        return COMPARATORS[self.comparator](dots, _squares(s)[:, None], g.squares(r, d, dot))

    def relations(
        self, s: Vectors, r: Float[Array, "k size"], d: Vectors, bfloat16: bool = False
    ) -> Scores:
        if self.comparator != "dot":
            return super().relations(s, r, d)
        # f is affine in r, so one product scores all the relations.
        shift, slope = jax.vjp(lambda x: self.edges(s, x, d), jnp.zeros((len(s), r.shape[1])))
        return products.scores(slope(jnp.ones_like(shift))[0], r, bfloat16) + shift[:, None]

    def squares(self, x: Array) -> Array:
        return squared_moduli(x) if self.operator == "complex_diagonal" else jnp.square(x)


@dataclasses.dataclass(frozen=True)
class FromFunction(Scorer):
    """A scorer from `score(s, r, d)` on three vectors of `dim` reals. Relations start normal."""

    score: Callable[[Array, Array, Array], Array]

    def init(self, key: PRNGKeyArray, relations: int, dim: int) -> Relations:
        return jax.random.normal(key, (relations, dim))

    def edges(self, s: Vectors, r: Relations, d: Vectors) -> Float[Array, " n"]:
        return jax.vmap(self.score)(s, r, d)

    def sources(self, s: Candidates, r: Relations, d: Vectors, bfloat16: bool = False) -> Scores:
        return _against(self.score, s, r, d)

    def destinations(
        self, s: Vectors, r: Relations, d: Candidates, bfloat16: bool = False
    ) -> Scores:
        return _against(lambda d, s, r: self.score(s, r, d), d, s, r)


compose, from_function = Composed, FromFunction


def _against(score: Callable[..., Array], candidates: Candidates, *kept: Array) -> Scores:
    row = jax.checkpoint(lambda edge: jax.vmap(lambda c: score(c, *edge))(candidates))
    return jax.lax.map(row, kept, batch_size=max(1, (1 << 21) // candidates.size))


def _squares(x: Vectors) -> Float[Array, " n"]:
    return (x * x).sum(-1)


def _inverse_root(x: Array) -> Array:
    return jax.lax.rsqrt(jnp.maximum(x, 1e-12))
