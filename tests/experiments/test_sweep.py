import numpy as np
import pandas as pd
import pytest

import latent
from experiments import cli, leaderboard
from latent.io import runs

X = np.random.default_rng(0).normal(size=(50, 4))
SWEEP = ["sweep", "pca", "--config.data=x.npy", "--workdir=s"]


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("latent.methods.pca.figures.draw", lambda *_: {})
    np.save("x.npy", X)


def test_a_job_array_survives_a_failure_and_ranks_what_each_trial_gives_alone(tmp_path, capsys):
    for task in (0, 1, 1):
        cli.dispatch([*SWEEP, "--grid=dim=1,9,3", "--seeds=2", "--tasks=2", f"--task={task}"])
    out, err = capsys.readouterr()
    assert err.count("Trial 5") == 1 and err.count("It failed") == 3
    assert out.endswith("latent pca --config.data=x.npy --config.dim=3\n")
    table = pd.read_csv("s/table.csv", index_col="id")
    alone = [latent.fit.pca(X, dim=3, seed=seed).results["valid_score"] for seed in (0, 1)]
    assert list(table.index) == ["dim=3", "dim=1"] and (tmp_path / "s/figures/sweep.png").exists()
    expected = np.mean(alone), np.std(alone, ddof=1), 2
    np.testing.assert_allclose(table.iloc[0, :3], expected, atol=1e-6)


def test_random_draws_keep_to_their_ranges_and_types(tmp_path):
    cli.dispatch([*SWEEP, "--trials=3", "--uniform=dim=1,3", "--log_uniform=tol=1e-4,1e-2"])
    configs = [latent.load(run).settings for run in tmp_path.glob("s/trial-????")]
    assert len({config.tol for config in configs}) == 3
    assert all(1 <= config.dim <= 3 and 1e-4 <= config.tol <= 1e-2 for config in configs)
    with pytest.raises(latent.InputError, match="another sweep"):
        cli.dispatch(SWEEP)


def test_a_sweep_does_not_go_on_with_changed_input():
    cli.dispatch([*SWEEP, "--grid=dim=1,2", "--tasks=2"])
    np.save("x.npy", 2 * X)
    with pytest.raises(latent.InputError, match="other input"):
        cli.dispatch([*SWEEP, "--grid=dim=1,2"])


def test_one_lucky_seed_does_not_win(tmp_path):
    for trial, score in {0: 0.9, 2: 0.5, 3: 0.6}.items():
        leaderboard.run_of(tmp_path, trial).mkdir()
        runs.write_config(
            leaderboard.run_of(tmp_path, trial), requested={}, validation=f"{trial % 2}"
        )
        runs.write_json(
            leaderboard.run_of(tmp_path, trial) / "results.json", {"valid_score": score}
        )
    [[best, _]] = leaderboard.summarize(tmp_path, [{"a": "$1^$"}, {"a": "2"}], 2)
    assert best.choice == {"a": "2"}


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--grid=dims=1,2", "Did you mean 'dim'"),
        ("--grid=dim=1,0", "at least 1"),
        ("--uniform=tol=0.01,0.02", "needs --trials"),
        ("--grid=seed=1,2", "--seeds"),
    ],
)
def test_a_mistake_stops_the_sweep_before_it_starts(tmp_path, flag, message):
    with pytest.raises(latent.InputError, match=message):
        cli.dispatch([*SWEEP, flag])
    assert not (tmp_path / "s").exists()


def test_a_fault_in_printing_a_trial_does_not_stop_the_others(tmp_path, monkeypatch, capsys):
    def summary(model, examples):
        if model.settings.dim == 1:
            raise latent.InputError("Nothing to show.")
        return []

    monkeypatch.setattr(latent.fit.PCAModel, "summary", summary)
    cli.dispatch([*SWEEP, "--grid=dim=1,2"])
    assert capsys.readouterr().out.endswith("--config.dim=2\n")
    assert "Nothing to show." in (tmp_path / "s/trial-0000.log").read_text()
