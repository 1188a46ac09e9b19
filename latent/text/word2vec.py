"""Skip-gram and CBOW (Mikolov et al. 2013), with negative sampling or the full softmax.

U holds centre words and V holds contexts. Skip-gram predicts each context from its centre; CBOW
predicts the centre from the mean of its contexts. In place of random window sizes, offset j
has their expected weight, (window - |j| + 1) / window.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .. import arrays, losses, products, rows
from .windows import CENTRES, GROUP, Tiles

Vectors = Float[Array, "tiles _ dim"]
Update = tuple[Int[Array, " _"], Float[Array, "_ dim"]]
CentreLosses = Float[Array, "tiles centres"]

PLAIN = ("per_pair", "softmax")
"""The losses that are written out a pair at a time."""


@dataclasses.dataclass(frozen=True)
class Model:
    """The static choices that `init`, `loss` and `step` share.

    `architecture` is "skipgram" or "cbow", and a prediction has so many `negatives`.
    `loss` is "shared" (negative sampling in which a tile shares its noise words), "per_pair"
    (the plain form), "softmax", or a function `(logits, labels) -> losses`, which takes the
    place of the logistic loss under shared noise. `weight_decay` adds that multiple of a row
    to its gradient each time its word is in a tile's text. The first `frozen` rows of U and of
    V are never updated. With `sharded`, each device of `step` holds only its own rows.
    `bfloat16` rounds the factors of the large products; weights and sums stay in float32.
    """

    architecture: str = "skipgram"
    loss: str | Callable[[Array, Any], Array] = "shared"
    negatives: int = 5
    weight_decay: float = 0.0
    optimizer: rows.Optimizer = rows.sgd()
    frozen: tuple[int, int] = (0, 0)
    sharded: bool = False
    bfloat16: bool = False

    def __post_init__(self) -> None:
        if self.architecture not in ("skipgram", "cbow"):
            raise ValueError(f"architecture is {self.architecture!r}; choose skipgram or cbow.")
        if not callable(self.loss) and self.loss not in ("shared", "per_pair", "softmax"):
            raise ValueError(f"loss is {self.loss!r}; choose shared, per_pair or softmax.")
        if self.sharded and self.loss == "softmax":
            raise ValueError("The full softmax reads every row, so its tables cannot be sharded.")

    def noise_words(self, window: int) -> int:
        """How many noise words a tile needs."""
        if self.loss == "per_pair":
            return CENTRES * self.negatives * (1 if self.architecture == "cbow" else 2 * window)
        if self.loss == "softmax":
            return 0
        return self.negatives + 3 if self.architecture == "cbow" else 3 * self.negatives + 1


class Params(NamedTuple):
    u: rows.Table
    v: rows.Table


class State(NamedTuple):
    params: Params
    optimizer: tuple[Any, Any]


def init(key: PRNGKeyArray, words: int, dim: int, model: Model) -> State:
    """A small random input table (U for skip-gram, V for CBOW) and a zero output table."""
    inputs = jax.random.uniform(key, (words, dim), minval=-1, maxval=1) / dim**0.5
    params = Params(*by_role(model.architecture, inputs, jnp.zeros_like(inputs)))
    return State(params, (model.optimizer.init(params.u), model.optimizer.init(params.v)))


def negative_sampling_loss(
    hidden: Float[Array, "*#pairs dim"],
    target: Float[Array, "*#pairs dim"],
    noise: Float[Array, "*#pairs negatives dim"],
) -> Float[Array, "*#pairs"]:
    """-log sigmoid(h . target) - sum_k log sigmoid(-h . noise_k), one value a pair."""
    true_logits = jnp.vecdot(hidden, target)
    noise_logits = jnp.vecdot(hidden[..., None, :], noise)
    return losses.logistic(true_logits, 1.0) + losses.logistic(noise_logits, 0.0).sum(-1)


def softmax_loss(
    hidden: Float[Array, "*#pairs dim"], target: Float[Array, "*#pairs dim"], table: rows.Table
) -> Float[Array, "*#pairs"]:
    """-log softmax(table h)[target], one value a pair. `target` is a row of `table`."""
    return losses.softmax(jnp.vecdot(hidden, target), hidden @ table.T)


def loss(params: Params, tiles: Tiles, model: Model) -> CentreLosses:
    """Each centre's loss: summed over its weighted contexts (skip-gram), or its own (CBOW)."""
    inputs, outputs = by_role(model.architecture, *params)
    input_ids, output_ids = _ids(tiles, model)
    return _loss(
        rows.take(inputs, input_ids), rows.take(outputs, output_ids), outputs, tiles, model
    )


def step(
    state: State, tiles: Tiles, rate: ArrayLike, model: Model, axis_name: str | None = None
) -> tuple[State, Float[Array, ""]]:
    """Descends the summed loss of the batch, and returns the mean loss of a prediction.

    With `axis_name`, each device brings its share of the tiles, and all get the same new state.
    """
    shards = axis_name if model.sharded else None
    total, updates = _gradients(state.params, tiles, model, axis_name, shards)
    total, predictions = arrays.summed((total, _predictions(tiles, model).sum()), axis_name)
    (u, u_state), (v, v_state) = (
        rows.update(model.optimizer, table, saved, update, rate, frozen, shards)
        for table, saved, update, frozen in zip(*state, updates, model.frozen, strict=True)
    )
    return State(Params(u, v), (u_state, v_state)), total / jnp.maximum(predictions, 1)


def _gradients(
    params: Params, tiles: Tiles, model: Model, axis_name: str | None, shards: str | None
) -> tuple[Array, tuple[Update, Update]]:
    """This device's loss, and every device's row gradients for U and for V."""
    input_table, table = by_role(model.architecture, *params)
    input_ids, output_ids = _ids(tiles, model)
    inputs, outputs = (
        rows.take(input_table, input_ids, shards),
        rows.take(table, output_ids, shards),
    )
    total, (d_inputs, d_outputs, d_table) = jax.value_and_grad(
        lambda x, y, z: _loss(x, y, z, tiles, model).sum(), argnums=(0, 1, 2)
    )(inputs, outputs, table)

    in_text = _in_text(outputs, tiles)
    d_inputs += model.weight_decay * inputs
    d_outputs += model.weight_decay * in_text[None, :, None] * outputs
    ids, grads = rows.gather_updates(output_ids, d_outputs, axis_name)
    if model.loss == "softmax":  # Its normaliser touches every output row.
        ids, grads = jnp.arange(len(table)), arrays.summed(d_table, axis_name).at[ids].add(grads)
    return total, by_role(
        model.architecture, rows.gather_updates(input_ids, d_inputs, axis_name), (ids, grads)
    )


def by_role(architecture: str, first: Any, second: Any) -> tuple[Any, Any]:
    """Turns (centre, context) into (input, output), and back."""
    return (first, second) if architecture == "skipgram" else (second, first)


def _ids(tiles: Tiles, model: Model) -> tuple[Array, Array]:
    """A tile's input words, and its target words followed by its noise."""
    chex.assert_rank(tiles, 2)
    inputs, targets = by_role(model.architecture, tiles.centres, tiles.words)
    return jnp.asarray(inputs), jnp.concatenate([targets, tiles.noise], axis=-1)


def _in_text(outputs: Vectors, tiles: Tiles) -> np.ndarray:
    """1 for each output row that is a word of the text, and 0 for each noise word."""
    columns = outputs.shape[1]
    return (np.arange(columns) < columns - tiles.noise.shape[1]).astype(np.float32)


def _loss(
    inputs: Vectors, outputs: Vectors, table: rows.Table, tiles: Tiles, model: Model
) -> CentreLosses:
    if model.loss in PLAIN:
        return _plain_loss(inputs, outputs, table, tiles, model)

    def pair_loss(logits: Array, labels: ArrayLike) -> Array:
        function = model.loss if callable(model.loss) else losses.logistic
        values = function(logits, jnp.asarray(labels))
        chex.assert_equal_shape([logits, values], custom_message="Give one loss a logit")
        return values

    shared = _shared_skipgram if model.architecture == "skipgram" else _shared_cbow
    return shared(inputs, outputs, tiles, model, pair_loss)


def _plain_loss(
    inputs: Vectors, outputs: Vectors, table: rows.Table, tiles: Tiles, model: Model
) -> CentreLosses:
    """The loss written out a pair at a time, on arrays of (tiles, centres, pairs, dim)."""
    n, band = tiles.window, _window_weights(tiles, tiles.words.shape[-1])
    centre = np.arange(band.shape[1])[:, None]
    if model.architecture == "skipgram":
        contexts = centre + np.r_[:n, n + 1 : 2 * n + 1]
        hidden, target, weights = inputs, outputs[:, contexts], band[:, centre, contexts]
    else:
        hidden = _context_mean(inputs, tiles, model)
        target, weights = outputs[:, centre], _predictions(tiles, model)[..., None]
    if model.loss == "softmax":
        return (weights * softmax_loss(hidden[:, :, None], target, table)).sum(-1)
    noise = outputs[:, -tiles.noise.shape[-1] :].reshape(*weights.shape, model.negatives, -1)
    return (weights * negative_sampling_loss(hidden[:, :, None], target, noise)).sum(-1)


def _shared_skipgram(
    centres: Vectors, outputs: Vectors, tiles: Tiles, model: Model, pair_loss: Callable
) -> CentreLosses:
    """One product scores each centre against all the tile's contexts and noise words."""
    is_context = _in_text(outputs, tiles)[None, None]
    weights = _window_weights(tiles, outputs.shape[1])
    weights += (1 - is_context) * _noise_weight(tiles, model) * _window_total(tiles)[..., None]
    logits = products.scores(centres, outputs, model.bfloat16)
    return (weights * pair_loss(logits, is_context)).sum(-1)


def _shared_cbow(
    contexts: Vectors, outputs: Vectors, tiles: Tiles, model: Model, pair_loss: Callable
) -> CentreLosses:
    """Each tile's noise serves every `GROUP`-th centre of its group of tiles.

    Neighbouring centres update the same context rows, so they must not see the same noise.
    """
    chex.assert_is_divisible(len(contexts), GROUP)
    hidden, centres = _context_mean(contexts, tiles, model), tiles.before.shape[-1]
    true_logits = (hidden * outputs[:, :centres]) @ jnp.ones(hidden.shape[-1])  # Beats vecdot.
    dealt = hidden.reshape(-1, centres, GROUP, hidden.shape[-1]).swapaxes(1, 2)
    noise_logits = products.scores(
        dealt.reshape(hidden.shape), outputs[:, centres:], model.bfloat16
    )
    noise_loss = pair_loss(noise_logits, 0.0).sum(-1)
    noise_loss = noise_loss.reshape(-1, GROUP, centres).mT.reshape(true_logits.shape)
    total = pair_loss(true_logits, 1.0) + _noise_weight(tiles, model) * noise_loss
    return (_window_total(tiles) > 0) * total


def _noise_weight(tiles: Tiles, model: Model) -> float:
    """Together, a tile's shared noise words count as much as `negatives` of a pair's own."""
    return model.negatives / tiles.noise.shape[-1]


def _context_mean(contexts: Vectors, tiles: Tiles, model: Model) -> Vectors:
    weights = _window_weights(tiles, contexts.shape[1])
    weights /= jnp.maximum(_window_total(tiles), 1)[..., None]
    return products.mix(weights, contexts, model.bfloat16)


def _window_weights(tiles: Tiles, columns: int) -> Float[Array, "tiles centres columns"]:
    """The weight of each of a tile's words as a context of each centre."""
    n = tiles.window
    offset = np.arange(-n, columns - n)[None, None] - np.arange(tiles.before.shape[-1])[:, None]
    weight = np.maximum(n - abs(offset) + 1, 0) / n * (offset != 0)
    before, after = (jnp.float32(side)[..., None] for side in (tiles.before, tiles.after))
    offset = offset.astype(np.float32)
    return weight.astype(np.float32) * (offset >= -before) * (offset <= after)


def _window_total(tiles: Tiles) -> Float[Array, "tiles centres"]:
    """The sum of a centre's window weights, in closed form: 0, or at least 1."""
    n, before, after = tiles.window, jnp.float32(tiles.before), jnp.float32(tiles.after)
    return (before * (2 * n + 1 - before) + after * (2 * n + 1 - after)) / (2 * n)


def _predictions(tiles: Tiles, model: Model) -> Float[Array, "tiles centres"]:
    """The weight of all that is predicted at each centre."""
    total = _window_total(tiles)
    return total if model.architecture == "skipgram" else jnp.minimum(total, 1)
