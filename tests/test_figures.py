import io

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageColor
from sklearn.decomposition import PCA

from latent import figures
from latent.figures import COLOURS

pytestmark = pytest.mark.filterwarnings("error")


def pixels(figure):
    figure.savefig(stream := io.BytesIO(), format="png")
    return np.asarray(Image.open(stream).convert("RGB"))


def places(figure, colour):
    """The x and y of each pixel of that colour."""
    return np.argwhere((pixels(figure) == np.array([[ImageColor.getrgb(colour)]])).all(2))[:, ::-1]


def test_a_map_puts_each_group_where_its_points_are():
    figure = figures.scatter(np.array([[0, 0], [4, 1], [1, 4.0]]), "", ["a", "b", "c"])
    a, b, c = (xy[xy[:, 0] < 640].mean(0) for xy in (places(figure, x) for x in COLOURS[:3]))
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
    assert redness.max() > 50 > -50 > redness.min() and redness.argmax() < redness.argmin()


WITH_TEXT = [
    lambda text: figures.scatter(np.eye(2), "", names={0: text}),
    lambda text: figures.scatter(np.eye(2), "", [text, text]),
    lambda text: figures.curves({"": ([0, 1], [0, 1])}, "", text[:24]),
    lambda text: figures.curves({"": ([0], [0]), text: ([1], [1])}, "", ""),
    lambda text: figures.dots({text: [1.0]}, ""),
    lambda text: figures.pictures({"": np.ones((1, 2, 2))}, text),
    lambda text: figures.heatmap({"": np.ones(1)}, [text], ""),
]


@pytest.mark.parametrize("draw", WITH_TEXT)
def test_dollars_are_drawn_as_dollars(draw):
    plain, bare, dollars = (np.sum(255 - pixels(draw(text))) for text in ("x", "$$", "$x$"))
    assert dollars > max(plain, bare)
    pixels(draw("$\\frac{$\n漢字\0\udc80"))


def test_values_that_cannot_be_drawn_are_left_out():
    whole = figures.curves({"": ([1, 3], [1, 2])}, "x", "y", yscale="log")
    gaps = figures.curves(
        {"": ([1, 2, 2, 2, 3], [1, np.inf, np.nan, 0, 2])}, "x", "y", yscale="log"
    )
    np.testing.assert_array_equal(pixels(gaps), pixels(whole))
    noted, bare = (figures.curves({"": ([1], [np.inf])}, "x", "y", notes) for notes in (["a"], []))
    np.testing.assert_array_equal(pixels(noted), pixels(bare))


@given(st.lists(st.floats(), min_size=1, max_size=4), st.sampled_from(["linear", "log"]))
@example([np.nan], "log")
@example([0.0, -1.0], "log")
@example([5.0, 5.0], "log")
@example([0.0, 0.0], "linear")
@example([-1.7e308, 1.7e308, np.inf], "linear")
@example([5e-324, 1e-99, 1e99, 1.7e308], "log")
@settings(max_examples=5)
def test_any_values_are_drawn_without_a_warning(values, scale):
    x, names = np.array(values), ["a"] * len(values)
    for figure in (
        figures.curves({"": (x, x)}, "x", "y", names, xscale=scale, yscale=scale),
        figures.curves({"": (x, x)}, "x", "y", ylim=(0, None)),
        figures.scatter(np.column_stack([x, x]), "", names={0: "a"}),
        figures.dots({"a": values}, "x"),
        figures.heatmap({"a": x}, names, ""),
        figures.pictures({"a": x.reshape(1, 1, -1)}, ""),
    ):
        assert pixels(figure).std() > 0


def test_a_name_with_an_underscore_stays_in_the_legend():
    figure = figures.scatter(np.eye(2), "", ["_a", "b"])
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["_a", "b"]


def test_captions_of_one_point_take_its_four_corners_and_no_more():
    points = np.array([[-1, -1], [1, 1], *[[0, 0]] * 6])
    figure = figures.scatter(points, "", names=dict.fromkeys(range(2, 8), "name"))
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 4


@pytest.mark.parametrize("draw", WITH_TEXT)
def test_long_names_stay_inside_the_figure(draw):
    image = pixels(draw("W" * 60))
    assert (image[[0, -1]] == 255).all() and (image[:, [0, -1]] == 255).all()


def test_matplotlib_is_imported_only_to_draw_and_threads_leave_its_state_alone(python):
    script = """if True:
        import io, sys
        from concurrent.futures import ThreadPoolExecutor
        from latent import figures

        def draw(_):
            figure = figures.curves({"": ([1, 2], [1, 1e6])}, "x", "y", yscale="log")
            figure.savefig(stream := io.BytesIO(), format="png")
            return stream.getvalue()

        assert "matplotlib" not in sys.modules
        assert len(set(ThreadPoolExecutor(4).map(draw, range(8)))) == 1
        import matplotlib
        assert "matplotlib.pyplot" not in sys.modules
        now, first = matplotlib.rcParams, matplotlib.rcParamsOrig
        assert all(now[key] == first[key] for key in now if key != "backend")
    """
    process = python("-c", script)
    assert process.communicate()[1] == "" and process.returncode == 0


def test_projecting_is_pca():
    x = np.random.default_rng(0).normal(size=(500, 60)) / np.arange(1, 61)[None] ** 0.5 + 100
    expected = PCA(2, svd_solver="full").fit_transform(x)
    np.testing.assert_allclose(figures.project(np.float32(x)), expected, atol=2e-3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (3, 1), (4, 40)])
def test_any_rows_can_be_projected(shape):
    np.testing.assert_allclose(figures.project(np.ones(shape)), np.zeros((shape[0], 2)), atol=1e-6)
