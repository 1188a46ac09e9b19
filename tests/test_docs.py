import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FILE = re.compile(r"# (\S+\.py)\n")
"""A block that starts with such a comment is a file to add to a checkout."""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code in blocks(page, "python"):
        if not FILE.match(code):
            exec(code, {})


def test_three_new_files_add_a_method(python, tmp_path):
    for package in ("latent", "experiments"):
        shutil.copytree(ROOT / package, tmp_path / package)
    new = {m[1]: code for code in blocks("extending.md", "python") if (m := FILE.match(code))}
    assert len(new) == 3 and not any((ROOT / name).exists() for name in new)
    for name, code in new.items():
        (tmp_path / name).write_text(code)
    session = """
import sys, latent
from experiments.cli import dispatch
dispatch([]), dispatch(["kmeans", "--help"])
assert "jax" not in sys.modules
dispatch("kmeans --config.dim=4 --workdir=run".split())
dispatch("query run 0 --k=1".split()), dispatch("export run v.txt".split())
dispatch("sweep kmeans --grid=dim=2,8 --workdir=sweep".split())
model = latent.load("run")
assert isinstance(model, latent.fit.KMeansModel) and model.centres.shape == (4, 64)
"""
    process = python("-c", session)
    out, errors = process.communicate()
    assert process.returncode == 0, errors
    assert re.search(r"kmeans +Describe rows", out) and "--config.dim=10" in out
    assert "report.html" in out and "latent kmeans --config.dim=8" in out
