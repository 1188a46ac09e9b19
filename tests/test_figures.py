import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor
from sklearn.decomposition import PCA

from latent import figures
from latent.figures.axis import Axis
from latent.figures.kinds import COLOURS


def pixels(figure):
    figure.savefig(stream := io.BytesIO(), format="png")
    return np.asarray(Image.open(stream))


def places(figure, colour):
    """The x and y of each pixel of that colour."""
    return np.argwhere((pixels(figure) == np.array([[ImageColor.getrgb(colour)]])).all(2))[:, ::-1]


def test_a_map_puts_each_group_where_its_points_are():
    figure = figures.scatter(np.array([[0, 0], [4, 1], [1, 4.0]]), "", ["a", "b", "c"])
    a, b, c = (xy[xy[:, 0] < 630].mean(0) for xy in (places(figure, x) for x in COLOURS[:3]))
    assert (c - a) / (b - a) == pytest.approx([1 / 4, 4], rel=0.02) and b[0] > a[0] and b[1] < a[1]


@pytest.mark.parametrize(("scale", "share"), [("linear", 1 / 11), ("log", 1 / 2)])
def test_curves_follow_their_scale(scale, share):
    lines = {str(y): ([0, 1], [y, y]) for y in (1, 10, 100)}
    figure = figures.curves(lines, "x", "y", yscale=scale)
    low, middle, high = (np.median(places(figure, colour)[:, 1]) for colour in COLOURS[:3])
    assert (middle - low) / (high - low) == pytest.approx(share, abs=0.01)


def test_pictures_keep_their_colours_and_order():
    red, blue = np.ones((2, 1, 4, 4, 1)) * np.array([[1, 0, 0], [0, 0, 1]]).reshape(2, 1, 1, 1, 3)
    figure = figures.pictures({"top": red, "bottom": blue}, "")
    above, below = places(figure, "red"), places(figure, "blue")
    assert len(above) == len(below) > 1000 and above[:, 1].max() < below[:, 1].min()


def test_a_heat_map_keeps_the_largest_columns_and_is_red_above_zero():
    image = pixels(figures.heatmap({"a": np.r_[np.zeros(50), 1, -1]}, ["c"] * 52, "")).astype(int)
    redness = (image[..., 0] - image[..., 2])[80, :-110]
    assert redness.max() > 100 > -100 > redness.min() and redness.argmax() < redness.argmin()


@pytest.mark.parametrize(
    "draw",
    [
        lambda text: figures.scatter(np.eye(2), "", names={0: text}),
        lambda text: figures.scatter(np.eye(2), "", [text, text]),
        lambda text: figures.curves({"": ([0, 1], [0, 1])}, "", text),
        lambda text: figures.dots({text: [1.0]}, ""),
        lambda text: figures.pictures({"": np.ones((1, 2, 2))}, text),
        lambda text: figures.heatmap({"": np.ones(1)}, [text], ""),
    ],
)
def test_dollars_are_drawn_as_dollars(draw):
    plain, bare, dollars = (np.sum(255 - pixels(draw(text))) for text in ("x", "$$", "$x$"))
    assert dollars > max(plain, bare)
    draw("$\\frac{$\n漢字")


def test_values_that_cannot_be_drawn_are_left_out():
    whole = figures.curves({"": ([1, 3], [1, 2])}, "x", "y", yscale="log")
    gaps = figures.curves(
        {"": ([1, 2, 2, 2, 3], [1, np.inf, np.nan, 0, 2])}, "x", "y", yscale="log"
    )
    np.testing.assert_array_equal(pixels(gaps), pixels(whole))
    noted, bare = (figures.curves({"": ([1], [np.inf])}, "x", "y", notes) for notes in (["a"], []))
    np.testing.assert_array_equal(pixels(noted), pixels(bare))


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1), st.booleans())
def test_ticks_stand_at_the_values_that_they_name(values, log):
    axis = Axis.over(values, "log" if log else "linear")
    shares, labels = zip(*axis.ticks(), strict=True)
    named = [float(x.replace("k", "e3").replace("M", "e6").replace("G", "e9")) for x in labels]
    assert 2 <= len(labels) <= 10 and axis.shares(named) == pytest.approx(shares, abs=1e-3)


def test_projecting_is_pca():
    x = np.random.default_rng(0).normal(size=(500, 60)) / np.arange(1, 61)[None] ** 0.5 + 100
    expected = PCA(2, svd_solver="full").fit_transform(x)
    np.testing.assert_allclose(figures.project(np.float32(x)), expected, atol=2e-3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (3, 1), (4, 40)])
def test_any_rows_can_be_projected(shape):
    np.testing.assert_allclose(figures.project(np.ones(shape)), np.zeros((shape[0], 2)), atol=1e-6)
