"""The BigGraph model (Lerer et al. 2019): true edges should outscore their corruptions.

A corruption replaces an edge's source, or its destination, by another entity of the same type.
With reciprocal relations (Lacroix et al. 2018) the table has two rows a relation, and the one
for each side is applied to the entity that is kept.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .. import arrays, losses, rows
from . import scorers
from .negatives import Chunks
from .operators import Candidates
from .partitions import Places

SOURCE, DESTINATION = 0, 1
"""The side of an edge that is replaced or predicted."""

MASKED = -1e9
"""The score of a negative that does not count."""

Edges = Int[Array, "n 3"]
ByEdge = Float[Array, "n directions size"]
"""Each edge's relation: one row, or two with reciprocal relations."""


@dataclasses.dataclass(frozen=True)
class Model:
    """The static choices that `init`, `loss` and `step` share. The defaults are the basic model.

    `loss` is "hinge", "logistic", "softmax", or a function from positive scores (n) and negative
    scores (n, k) to losses (n). `batch_negatives` also corrupts an edge with the others of its
    chunk, and `loop_negatives` with its own other end. `relation_prediction` weighs a second
    loss, the softmax over relations given both ends (Chen et al. 2021). The first `frozen`
    entities are never updated. With `sharded`, each device of `step` holds only its own entities.
    `places` says that the table is two parts of a larger one. `bfloat16` rounds the factors of a
    composed scorer's large products in `loss` and `step`; sums stay in float32.
    """

    scorer: scorers.Scorer = scorers.compose()
    loss: str | Callable[[Array, Array], Array] = "hinge"
    margin: float = 0.1
    reciprocal: bool = False
    n3: float = 0.0
    batch_negatives: bool = False
    loop_negatives: bool = False
    optimizer: rows.Optimizer = rows.adagrad()
    frozen: int = 0
    relation_prediction: float = 0.0
    sharded: bool = False
    places: Places | None = None
    bfloat16: bool = False


class Params(NamedTuple):
    entities: rows.Table
    relations: rows.Table
    """With reciprocal relations, row 2r + side serves relation r."""


class State(NamedTuple):
    params: Params
    optimizer: tuple[Any, Any]


def init(key: PRNGKeyArray, entities: int, relations: int, dim: int, model: Model) -> State:
    """Small random vectors for so many `entities`, the scorer's start for so many `relations`."""
    entity_key, relation_key = jax.random.split(key)
    params = Params(
        1e-3 * jax.random.normal(entity_key, (entities, dim)),
        model.scorer.init(relation_key, relations * (1 + model.reciprocal), dim),
    )
    return State(params, (model.optimizer.init(params[0]), model.optimizer.init(params[1])))


def score(params: Params, edges: Edges, model: Model) -> Float[Array, " n"]:
    """f(s, r, d) of each row of ids; with reciprocal relations, the mean of its two directions."""
    ends = rows.take(params.entities, edges[:, ::2])
    relations = rows.take(params.relations, _relation_ids(edges, model))
    source, destination = (_positives(ends, relations, side, model) for side in range(2))
    return (source + destination) / 2


def score_candidates(
    params: Params, edges: Edges, side: int, candidates: Candidates, model: Model
) -> scorers.Scores:
    """The score of each edge with its `side` replaced by each candidate vector."""
    ends = rows.take(params.entities, edges[:, ::2])
    relations = rows.take(params.relations, _relation_ids(edges, model))
    exact = dataclasses.replace(model, bfloat16=False)
    return _corruptions(ends, relations, side, candidates, exact)


def loss(params: Params, chunks: Chunks, model: Model) -> Float[Array, "chunks edges"]:
    """Each edge's loss, summed over its two sides. The caller applies `chunks.weights`."""
    entities, relations = map(rows.take, params, _ids(params, chunks, model))
    return _loss(entities, relations, chunks, model)


def step(
    state: State, chunks: Chunks, rate: ArrayLike, model: Model, axis_name: str | None = None
) -> tuple[State, Float[Array, ""]]:
    """Descends the weighted sum of the losses, and returns their weighted mean.

    With `axis_name`, each device brings its share of the chunks, and all get the same new state.
    """
    ids, shards = _ids(state.params, chunks, model), axis_name if model.sharded else None
    total, grads = jax.value_and_grad(
        lambda x, r: jnp.vdot(chunks.weights, _loss(x, r, chunks, model)), argnums=(0, 1)
    )(*map(rows.take, state.params, ids, (shards, None)))
    total, weight = arrays.summed((total, chunks.weights.sum()), axis_name)
    limits = (model.frozen, shards), (0, None)
    (entities, entity_state), (relations, relation_state) = (
        rows.update(
            model.optimizer, table, saved, rows.gather_updates(i, grad, axis_name), rate, *limit
        )
        for table, saved, i, grad, limit in zip(*state, ids, grads, limits, strict=True)
    )
    new = State(Params(entities, relations), (entity_state, relation_state))
    return new, total / jnp.maximum(weight, 1e-30)


def _relation_ids(edges: Any, model: Model) -> Int[Array, "... rows"]:
    relation = jnp.asarray(edges)[..., 1:2]
    return jnp.concatenate([2 * relation, 2 * relation + 1], -1) if model.reciprocal else relation


def _ids(params: Params, chunks: Chunks, model: Model) -> tuple[Array, Array]:
    """A chunk's entities and its relations: first those of each edge, then the candidates."""
    chex.assert_rank(chunks.edges, 3)
    n = len(chunks.edges)
    ends, own = chunks.edges[..., ::2], _relation_ids(chunks.edges, model)
    candidates = jnp.arange(len(params.relations) if model.relation_prediction else 0)
    return (
        jnp.hstack([ends.reshape(n, -1), chunks.negatives]),
        jnp.hstack([own.reshape(n, -1), jnp.tile(candidates, (n, 1))]),
    )


def _positives(ends: Array, relations: ByEdge, side: int, model: Model) -> Array:
    if model.reciprocal:
        return model.scorer.edges(ends[:, side], relations[:, side], ends[:, 1 - side])
    return model.scorer.edges(ends[:, SOURCE], relations[:, 0], ends[:, DESTINATION])


def _corruptions(
    ends: Array, relations: ByEdge, side: int, candidates: Candidates, model: Model
) -> scorers.Scores:
    if model.reciprocal or side == SOURCE:
        return model.scorer.sources(
            candidates, relations[:, side], ends[:, 1 - side], model.bfloat16
        )
    return model.scorer.destinations(ends[:, SOURCE], relations[:, 0], candidates, model.bfloat16)


def _loss(entities: Array, relations: Array, chunks: Chunks, model: Model) -> Array:
    def of_chunk(entities: Array, relations: Array, chunk: Chunks) -> Array:
        n = len(chunk.edges)
        ends, sampled = jnp.split(entities, [2 * n])
        relations, candidates = jnp.split(relations, [(1 + model.reciprocal) * n])
        ends, relations = ends.reshape(n, 2, -1), relations.reshape(n, 1 + model.reciprocal, -1)
        total: Any = sum(_side_loss(ends, relations, sampled, chunk, i, model) for i in range(2))
        if model.relation_prediction:
            total += model.relation_prediction * _relation_loss(ends, relations, candidates, model)
        if model.n3:  # Each side pays for both ends, and for its own row of the relation.
            of_ends, of_relations = (losses.n3(model.scorer.squares(x)) for x in (ends, relations))
            total += 2 * model.n3 * (of_ends.sum(-1) + of_relations.mean(-1))
        return total

    if len(entities) == 1:  # Unbatched products are faster on a CPU.
        return of_chunk(*jax.tree.map(lambda x: x[0], (entities, relations, chunks)))[None]
    return jax.vmap(of_chunk)(entities, relations, chunks)


def _side_loss(
    ends: Array, relations: ByEdge, sampled: Candidates, chunk: Chunks, side: int, model: Model
) -> Float[Array, " n"]:
    true, kept = jnp.asarray(chunk.edges[:, 2 * side]), jnp.asarray(chunk.edges[:, 2 - 2 * side])
    kind = chunk.types[:, side]

    def corrupt(vectors: Candidates, ids: Any, types: Any, offset: Any) -> Array:
        counts = (ids[None] != true[:, None]) & (types[None] == kind[:, None])
        if model.places and model.loss == "softmax":
            offset += model.places.log_odds(kept, true, ids)
        elif model.places:
            counts &= model.places.thinned(kept, true, ids)
        scores = _corruptions(ends, relations, side, vectors, model)
        return jnp.where(counts, scores + offset, MASKED)

    offset: ArrayLike = 0.0
    if model.loss == "softmax":  # A sample stands for all the entities of its type.
        drawn = jnp.searchsorted(jnp.sort(chunk.negative_types), jnp.stack([kind, kind + 1]))
        offset = jnp.log(chunk.population[:, side] / jnp.maximum(drawn[1] - drawn[0], 1))[:, None]
        offset += chunk.rarity[None]
    negatives = corrupt(sampled, chunk.negatives, chunk.negative_types, offset)
    if model.batch_negatives:
        negatives = jnp.hstack([negatives, corrupt(ends[:, side], true, kind, 0.0)])
    if model.loop_negatives:
        loops = _positives(ends[:, [1 - side] * 2], relations, side, model)
        counts = (chunk.edges[:, 0] != chunk.edges[:, 2]) & (chunk.types[:, 1 - side] == kind)
        negatives = jnp.hstack([negatives, jnp.where(counts, loops, MASKED)[:, None]])
    return _ranking_loss(_positives(ends, relations, side, model), negatives, model)


def _relation_loss(ends: Array, relations: ByEdge, candidates: rows.Table, model: Model) -> Array:
    """-log P(relation | ends), summed over the directions that the model has."""

    def of_side(side: int) -> Array:
        logits = model.scorer.relations(
            ends[:, side], candidates, ends[:, 1 - side], model.bfloat16
        )
        return losses.softmax(_positives(ends, relations, side, model), logits)

    return of_side(SOURCE) + (of_side(DESTINATION) if model.reciprocal else 0)


def _ranking_loss(positives: Array, negatives: Array, model: Model) -> Array:
    if callable(model.loss):
        values = model.loss(positives, negatives)
        chex.assert_equal_shape([positives, values], custom_message="Give one loss a positive")
        return values
    if model.loss == "hinge":
        return losses.hinge(positives, negatives, model.margin)
    if model.loss == "softmax":
        return losses.sampled_softmax(positives, negatives)
    if model.loss == "logistic":
        count = jnp.maximum((negatives > MASKED).sum(-1), 1)
        return losses.logistic(positives, 1.0) + losses.logistic(negatives, 0.0).sum(-1) / count
    raise ValueError(f"loss is {model.loss!r}; choose hinge, logistic or softmax.")
