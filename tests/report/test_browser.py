import json
import os
import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

import latent
from latent import report
from latent.methods.biggraph.settings import BigGraph
from latent.methods.pca.settings import PCA

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1200,900"
)
HOSTILE = ["</script>", "<!--", "<script>", "<img src=x onerror=alert(1)>", "&amp;", "{{ 7 * 7 }}"]

pytestmark = pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@pytest.fixture
def visit(browser):
    """Opens a page. By the test's end it must have logged nothing, and asked for no other file."""
    pages = []

    def open_page(path):
        browser.get("about:blank")
        browser.get_log("performance")
        pages.append(path.as_uri())
        browser.get(path.as_uri())
        return browser

    yield open_page
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    urls = [request["request"]["url"] for request in sent]
    assert [url for url in urls if not url.startswith("data:")] == pages[-1:]
    assert browser.get_log("browser") == []


def contents(page, query):
    script = "return [...document.querySelectorAll(arguments[0])].map(x => x.textContent)"
    return page.execute_script(script, query)


def search(page, *keys):
    box = page.find_element("css selector", "input")
    box.clear()
    box.send_keys(*keys)
    return contents(page, "li span")


def picture(page):
    return page.execute_async_script(
        "requestAnimationFrame(() => arguments[0](document.querySelector('canvas').toDataURL()))"
    )


@pytest.mark.parametrize(("count", "dim", "error"), [(10_000, 50, 6e-4), (4000, 300, 8e-3)])
def test_neighbours_are_those_of_the_whole_vectors(store, visit, count, dim, error):
    rng, names = np.random.default_rng(0), [f"w{i}" for i in range(count)]
    x = rng.normal(size=(count, dim)) * rng.uniform(0.1, 10, (count, 1))
    unit = x / np.linalg.norm(x, axis=1, keepdims=True)
    page = visit(report.rebuild(store({}, table=(names, x))))
    for text, query, rows in [
        ("w3999", unit[3999], [3999]),
        ("w1 - w2 + w3", unit[1] - unit[2] + unit[3], [1, 2, 3]),
    ]:
        cosines = unit @ query / np.linalg.norm(query)
        cosines[rows] = -1
        found = [int(name[1:]) for name in search(page, text, Keys.ENTER)]
        assert cosines[found] == pytest.approx(np.sort(cosines)[:-13:-1], abs=error)
        assert [*map(float, contents(page, "li small"))] == pytest.approx(cosines[found], abs=error)


def test_the_keyboard_alone_searches_walks_and_zooms(store, visit):
    names = ["concat", "cats", "Cat", "dog", "nothing"]
    vectors = [[1, 0, 0], [0, 1, 0], [0, 1, 0.1], [1, 0.1, 0], [0, 0, 0]]
    page = visit(report.rebuild(store({}, table=(names, vectors))))
    assert search(page, "Cat") == ["Cat", "cats", "concat"]
    ActionChains(page).send_keys(Keys.DOWN * 3, Keys.ENTER).perform()
    assert contents(page, "[role=status]") == ["Nearest to concat"]
    ActionChains(page).send_keys(Keys.ENTER).perform()
    assert contents(page, "[role=status]") == ["Nearest to dog"]
    assert search(page, "nothing", Keys.ENTER) == [] == search(page, "zebra", Keys.ENTER)
    canvas, first = page.find_element("css selector", "canvas"), picture(page)
    canvas.send_keys("+", Keys.LEFT)
    assert picture(page) != first
    canvas.send_keys("0")
    assert picture(page) == first


def test_a_click_chooses_the_point_under_it(store, visit):
    table = ["left", "middle", "right"], [[-1, 5], [0, 5], [1, 5]]
    page = visit(report.rebuild(store({}, kind=PCA, table=table)))
    picture(page)
    assert contents(page, "[role=status]") != ["Nearest to middle"]
    page.find_element("css selector", "canvas").click()
    assert contents(page, "[role=status]") == ["Nearest to middle"]


def test_markup_stays_text_in_a_trained_run_and_in_a_comparison(tmp_path, visit):
    ids = [*HOSTILE, *map(str, range(14))]
    lines = (f"{name},{i},{i * i % 7},{i % 3}\n" for i, name in enumerate(ids))
    data = tmp_path / "<!--<script>'.csv"
    data.write_text("id,a,b,</script>\n" + "".join(lines))
    folders = [tmp_path / name for name in ("<b>", "<!--")]
    latent.fit.pca(data, dim=2, ignore="</script>", workdir=folders[0])
    page = visit(folders[0] / "report.html")
    for name in HOSTILE:
        assert search(page, name)[0] == name
    assert {"</script>", str(data)} <= {*contents(page, "td")} and page.title == "pca: <b>"
    assert len(contents(page, "script")) == 2 and not contents(page, "img:not(figure img)")

    shutil.copytree(*folders)
    report.compare(folders, tmp_path / "both.html")
    page = visit(tmp_path / "both.html")
    assert contents(page, "#runs .key") == ["<b>", "<!--"] and not contents(page, "script, b")


def test_display_names_are_searched_and_a_narrow_page_does_not_overflow(store, visit):
    results = {"test_filtered_" + "long_" * 20: 0.5, "valid_score": 0.1}
    folder = store(
        results, kind=BigGraph, data="x" * 300, table=(["Q1", "Q2"], np.eye(2)), losses=[2, 1]
    )
    (folder / "names.json").write_text(json.dumps({"entity_labels": {"Q2": "Lisbon"}}))
    page = visit(report.rebuild(folder))
    assert search(page, "lisb") == ["Lisbon · Q2"]
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 2, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = page.execute_script("return document.documentElement.scrollWidth")
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 360
