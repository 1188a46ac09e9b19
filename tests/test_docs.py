import inspect
import pkgutil
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

from experiments import cli, command, launch

pytestmark = pytest.mark.usefixtures("one_device")

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FILE = re.compile(r"# (\S+\.py)\n")
"""A block that starts with such a comment is a module of the user's own."""
JOINING = re.compile(r"--(coordinator|processes|process)=")
"""These flags are taken out before a command sees its own."""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code in blocks(page, "python"):
        if not FILE.match(code):
            exec(code, {})


def test_one_file_of_the_users_own_is_a_method(python, tmp_path):
    [(name, code)] = ((m[1], x) for x in blocks("extending.md", "python") if (m := FILE.match(x)))
    assert len(code.splitlines()) <= 40
    (tmp_path / name).write_text(code + "print('Imported.')")
    np.save(tmp_path / "rows.npy", rows := np.random.default_rng(0).normal(size=(50, 3)))
    script = """
from experiments import cli, command
def main(_):
    cli.dispatch("kmeans:METHOD --help".split())
    cli.dispatch("kmeans:METHOD --config.data=rows.npy --config.dim=4 --workdir=run".split())
    cli.dispatch("sweep kmeans:METHOD --config.data=rows.npy --grid=dim=2,8 --workdir=s".split())
    cli.dispatch("report s --experiment=kmeans:METHOD".split())
command.execute(main, [])
"""
    out, errors = python("-c", script).communicate()
    assert "--config.dim=10" in out and "Centres." in out, errors
    assert "latent kmeans:METHOD --config.data=rows.npy --config.dim=8" in out
    assert re.search(r"run +dim +valid_score +test_squared_error", out)
    assert "<span>kmeans:METHOD</span>" in (tmp_path / "run/report.html").read_text()

    script = """
import latent, pytest
from experiments.cli import dispatch
for words in ("query run 0 --k=1", "export run v.txt", "report run"):
    dispatch(words.split())
with pytest.raises(latent.InputError, match="not built in"):
    latent.load("run")
print("Not yet.")
latent.load("run", "kmeans:METHOD").save("copy")
"""
    out, errors = python("-c", script).communicate()
    assert out.endswith("Not yet.\nImported.\n") and not errors, errors
    centres = np.load(tmp_path / "copy/model.npz")["centres"]
    distances = np.linalg.norm(rows[:, None] - centres[None], axis=2)
    np.testing.assert_allclose(np.load(tmp_path / "copy/embeddings.npy"), distances, atol=1e-5)
    np.testing.assert_allclose(centres[distances.argmin(1)].mean(0), rows.mean(0), atol=1e-5)


def commands():
    """The arguments of each `latent` line, with 1 for a shell's variable."""
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^|\s|bin/)latent ([a-z][^|&;<>]*)", line.partition(" #")[0]):
                if ":METHOD" in line:  # The test above runs these.
                    continue
                words = shlex.split(re.sub(r"\$\{?\w+\}?", "1", found[1].removesuffix("auto'")))
                yield pytest.param(words, id=f"{page}: {' '.join(words)}")


class Parsed(Exception):
    pass


@pytest.mark.parametrize("words", list(commands()))
def test_the_commands_parse(words, monkeypatch):
    def stop(*_):
        raise Parsed

    name, *rest = (word for word in words if not JOINING.match(word))
    if name == "sweep" and rest[0] in cli.EXPERIMENTS:
        experiment = pkgutil.resolve_name(f"experiments.{rest[0]}:EXPERIMENT")
        experiment.parse([word for word in rest if word.startswith("--config")])
    main = pkgutil.resolve_name(f"experiments.{name}:main")  # Imported before anything is patched.
    if name in cli.EXPERIMENTS:
        monkeypatch.setattr(launch.Experiment, "run", stop)
    else:
        parse = command.parse
        monkeypatch.setattr(command, "parse", lambda *arguments: stop(parse(*arguments)))
    with pytest.raises(Parsed):
        main([word for word in rest if word != "--help"])


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_resolve(page):
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"]+)', prose(PAGES[page])):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / (name or page)
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_readme_leads_to_every_page():
    listed = re.findall(r"\(docs/(\w+\.md)\)", PAGES["README.md"].read_text())
    assert set(PAGES) <= {*listed, "README.md"}


def public_names():
    for cells in re.findall(r"^\| (`latent.*?) \| (.*?) \|", prose(PAGES["api.md"]), re.MULTILINE):
        owners, members = (re.findall(r"`(.*?)`", cell) for cell in cells)
        yield from ((owner, member) for owner in owners for member in members)


@pytest.mark.parametrize(("owner", "member"), list(public_names()))
def test_the_api_is_as_listed(owner, member):
    owner = pkgutil.resolve_name(owner.replace("latent.experiments", "experiments"))
    name, bracket, _ = member.partition("(")
    if not bracket:
        fields = getattr(owner, "__dataclass_fields__", ())
        assert (
            hasattr(owner, name) or name in fields or f"self.{name} =" in inspect.getsource(owner)
        )
        return
    scope = {}
    exec(f"def {member}: pass", scope)
    listed = inspect.signature(scope[name]).parameters
    actual = dict(inspect.signature(getattr(owner, name)).parameters)
    actual.pop("self", None)
    for key, parameter in listed.items():
        assert parameter.kind == actual[key].kind
        assert parameter.default in (parameter.empty, actual[key].default)
    positional = [key for key, p in listed.items() if p.kind == p.POSITIONAL_OR_KEYWORD]
    assert positional == list(actual)[: len(positional)]
    left_out = (p for key, p in actual.items() if key not in listed)
    assert all(p.default is not p.empty or p.kind == p.VAR_KEYWORD for p in left_out)


@pytest.mark.parametrize(("status", "asked"), [(0, ""), (1, ""), (143, "requeue 7\n")])
def test_the_slurm_script_requeues_only_a_run_that_was_stopped(status, asked, tmp_path):
    [script] = (block for block in blocks("scale.md", "sh") if "#SBATCH" in block)
    programs = {
        "job": script,
        "srun": f"#!/bin/sh\nexit {status}",
        "scontrol": "#!/bin/sh\necho $*",
    }
    for name, text in programs.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o700)
    environment = {"PATH": str(tmp_path), "SLURM_JOB_ID": "7"}
    ended = subprocess.run(tmp_path / "job", env=environment, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (status, asked)
