import json
import signal
import time

import numpy as np
import pytest

import latent
from experiments import cli, launch, netmf, pca, word2vec
from latent.io import runs


@pytest.fixture
def vectors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 1], [1, 0.9, 0]]
    latent.Embedding(["king", "man", "woman", "queen", "-"], rows).save("v.txt")


@pytest.mark.parametrize(
    ("question", "first"),
    [
        (["king", "-", "man", "+", "woman"], "queen"),
        (["king - man + woman", "--method=3cosmul"], "queen"),
        (["man : king :: woman", "--k=1"], "queen"),
        (["king"], "-"),
        (["-"], "king"),
        (["king", "~", "man"], "0.707  king ~ man"),
    ],
)
def test_query(vectors, capsys, question, first):
    cli.dispatch(["query", "v.txt", *question])
    assert capsys.readouterr().out.splitlines()[0].endswith(first)


def test_export_converts_and_does_not_overwrite(vectors):
    cli.dispatch(["export", "v.txt", "v.bin", "--limit=2"])
    np.testing.assert_array_equal(latent.Embedding.load("v.bin").vectors, [[1, 1, 0], [1, 0, 0]])
    with pytest.raises(latent.InputError, match="--overwrite"):
        cli.dispatch(["export", "v.txt", "v.bin"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("word2vek", "Did you mean 'word2vec'"),
        ("word2vec --config=enwik", "Did you mean 'enwiki'"),
        ("word2vec --config=absent.py", "does not exist"),
        ("word2vec --config.epocs=3", "Did you mean 'epochs'"),
        ("word2vec --dim=3", "Did you mean '--config.dim'"),
        ("word2vec --workdri=x", "Did you mean '--workdir'"),
        ("word2vec --config.dim=many", "config.dim"),
        ("word2vec --config.architecture=cbw", "Did you mean 'cbow'"),
        ("word2vec --config.data=w.txt", "Did you mean 'v.txt'"),
        ("word2vec v.txt", "--config.data=v.txt"),
        ("query v.txt kng", "Did you mean 'king'"),
        ("query v.txt king man", "Cannot read"),
        ("query . king", "not a finished run"),
    ],
)
def test_a_mistake_gets_the_nearest_valid_choice(vectors, arguments, message):
    with pytest.raises(latent.InputError, match=message):
        cli.dispatch(arguments.split())


def test_flags_override_a_config_file_which_overrides_the_defaults(tmp_path, monkeypatch):
    (tmp_path / "c.py").write_text("def get_config(): return dict(dim=7, window=2, init_from='x')")
    seen = []
    monkeypatch.setattr(launch.Experiment, "run", lambda _, *arguments: seen.append(arguments))
    for window in ("3", "3", "4"):
        word2vec.main(["--config.window", window, f"--config={tmp_path}/c.py", "--config.freeze"])
    config = seen[0][0]
    assert (config.dim, config.window, config.negatives, config.freeze) == (7, 3, 5, True)
    assert seen[0][1] == seen[1][1] != seen[2][1]


def test_an_error_is_one_line_and_a_failing_exit(python):
    process = python("-m", "experiments.word2vec", "--config.data=absent.txt")
    assert process.communicate() == ("", "latent: absent.txt does not exist.\n")
    assert process.returncode == 1


@pytest.mark.parametrize("arguments", [[], *([name, "--help"] for name in cli.COMMANDS)])
def test_help_does_not_import_jax(python, arguments):
    out, imports = python("-X", "importtime", "-m", "experiments", *arguments).communicate()
    assert "Usage: latent" in out
    assert " jax\n" not in imports


def test_the_demo_needs_no_files_and_shows_sound_neighbours(python, tmp_path):
    out, _ = python("-m", "experiments", "word2vec", "--config.epochs=5").communicate()
    (run,) = (tmp_path / "runs").iterdir()
    assert run.name in out
    assert "cosine" in dict(latent.Embedding.load(run).nearest("sine", 10))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_killed_run_resumes_to_the_same_bits(python, topics_file, tmp_path, purity, workers):
    command = "-m", "experiments.word2vec", f"--config.data={topics_file}", "--config.epochs=150"
    command += (f"--config.workers={workers}",)
    python(*command, "--workdir=whole").communicate()
    command += "--workdir=broken", "--config.checkpoint_seconds=0"
    metrics = tmp_path / "broken/metrics.jsonl"
    for lines, number in [(4, signal.SIGKILL), (12, signal.SIGTERM)]:
        process = python(*command)
        while process.poll() is None and not (
            metrics.exists() and metrics.read_text().count("\n") >= lines
        ):
            time.sleep(0.01)
        process.send_signal(number)
        process.communicate()
        assert process.returncode == (-9 if number == signal.SIGKILL else 143)
    assert "Resuming" in python(*command[:-1]).communicate()[1]

    whole, broken = (latent.load(tmp_path / name) for name in ("whole", "broken"))
    np.testing.assert_array_equal(whole.params, broken.params)
    assert purity(whole.embedding) > 0.95
    files = (tmp_path / name / "metrics.jsonl" for name in ("whole", "broken"))
    first, second = ([json.loads(x)["loss"] for x in f.read_text().splitlines()] for f in files)
    assert first == second


def test_the_benchmark_prints_both_sides(python, topics_file, tmp_path):
    (tmp_path / "q.txt").write_text("t0w1 t0w2 t1w1 t1w2\n")
    flags = f"--config.data={topics_file}", "--config.evaluation=q.txt"
    out, errors = python("-m", "experiments.benchmarks", "cbow", *flags).communicate()
    assert out.count("analogy_accuracy") == 2, errors
    assert "as fast as gensim" in out


def test_an_lsa_run_answers_each_kind_of_question(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.txt").write_text("cat dog pet\ndog bone\nstock bond market\nbond price\n")
    cli.dispatch(["lsa", "--config.data=d.txt", "--config.dim=2", "--workdir=run"])
    for question, answer in [
        ("a price", "bond"),
        ("--like=1", "bone"),
        ("cat + dog - bond", "  bone\n"),
    ]:
        capsys.readouterr()
        cli.dispatch(["query", "run", question, "--k=1"])
        assert answer in capsys.readouterr().out


def test_pca_encodes_and_decodes_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("id,a,b\n" + "".join(f"r{i},{i},{2 * i}\n" for i in range(20)))
    (tmp_path / "new.csv").write_text("b,name,a\n50,=far,25\n")
    cli.dispatch(["pca", "--config.data=t.csv", "--workdir=run"])
    cli.dispatch(["encode", "run", "new.csv", "z.csv"])
    cli.dispatch(["encode", "run", "z.csv", "back.csv", "--decode"])
    header, (name, *row) = (line.split(",") for line in (tmp_path / "back.csv").read_text().split())
    assert (header, name) == (["id", "a", "b"], "'=far")
    np.testing.assert_allclose(np.float64(row), [25, 50], rtol=1e-5)


def test_help_calls_a_default_automatic_only_if_it_is():
    lines = word2vec.EXPERIMENT.help().splitlines()
    for shown in ("epochs (automatic)", "init_from", "max_vocabulary", "window=5"):
        assert f"  --config.{shown}" in lines


def test_the_built_in_set_stands_in_only_for_missing_input():
    config = netmf.EXPERIMENT.config()
    edges, labels = netmf.EXPERIMENT.source(config), netmf.EXPERIMENT.arguments(config)["labels"]
    assert {node for edge in edges for node in edge} == set(labels)
    config.data = "mine.tsv"
    assert netmf.EXPERIMENT.source(config) == "mine.tsv"
    assert netmf.EXPERIMENT.arguments(config)["labels"] is None


@pytest.mark.parametrize("name", ["planted", "method", "PCAModel", "latent.methods.pca:METHOD"])
def test_a_run_can_name_nothing_but_a_fitting_call(tmp_path, name):
    runs.write_config(tmp_path, experiment=name, requested={})
    with pytest.raises(latent.InputError, match="not built in"):
        latent.load(tmp_path)


def test_every_experiment_has_a_fitting_call_and_sound_presets():
    for name in cli.EXPERIMENTS:
        experiment = launch.find(name)
        assert experiment.name == name == getattr(latent.fit, name).__name__
        for preset in experiment.presets:
            experiment.parse([f"--config={preset}"])


def test_a_report_is_named_only_if_it_is_there(tmp_path, capsys):
    model, config = latent.fit.pca(np.eye(9)), pca.EXPERIMENT.config()
    pca.EXPERIMENT.show(model, config, tmp_path)
    assert "report.html" not in capsys.readouterr().out
    (tmp_path / "report.html").touch()
    pca.EXPERIMENT.show(model, config, tmp_path)
    assert "report.html" in capsys.readouterr().out
