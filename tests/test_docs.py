import inspect
import pkgutil
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from experiments import cli, command, launch

pytestmark = pytest.mark.usefixtures("one_device")

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FILE = re.compile(r"# (\S+\.py)\n")
"""A block that starts with such a comment is a file to add to a checkout."""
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


def test_three_new_files_add_a_method(python, tmp_path):
    for package in ("latent", "experiments"):
        shutil.copytree(ROOT / package, tmp_path / package)
    new = {m[1]: code for code in blocks("extending.md", "python") if (m := FILE.match(code))}
    assert len(new) == 3 and not any((ROOT / name).exists() for name in new)
    for name, code in new.items():
        (tmp_path / name).write_text(code)
    script = """
import sys, latent
from experiments.cli import dispatch
dispatch([]), dispatch(["kmeans", "--help"])
assert "jax" not in sys.modules
dispatch("kmeans --config.dim=4 --workdir=run".split())
dispatch("query run 0 --k=1".split()), dispatch("export run v.txt".split())
dispatch("report run".split())
dispatch("sweep kmeans --grid=dim=2,8 --workdir=sweep".split())
model = latent.load("run")
assert isinstance(model, latent.fit.KMeansModel) and model.centres.shape == (4, 64)
"""
    process = python("-c", script)
    out, errors = process.communicate()
    assert process.returncode == 0, errors
    assert re.search(r"kmeans +Describe rows", out) and "--config.dim=10" in out
    assert "report.html" in out and "latent kmeans --config.dim=8" in out


def commands():
    """The arguments of each `latent` line, with 1 for a shell's variable."""
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^|\s|bin/)latent ([a-z][^|&;<>]*)", line.partition(" #")[0]):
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
