import signal

import flax.linen as nn
import numpy as np
import optax
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from scipy.stats import norm

import latent
from experiments import cli
from latent import splits
from latent.methods.autoencoders import data
from latent.methods.autoencoders import evaluation as uses
from latent.methods.autoencoders.settings import Autoencoder
from latent.training import checkpointer, loop

pytestmark = pytest.mark.usefixtures("one_device")

RNG = np.random.default_rng(0)
T = RNG.uniform(-2, 2, 500)
CURVE = np.c_[T, T**2, np.sin(2 * T), np.cos(T)] + 0.02 * RNG.normal(size=(500, 4))
TABLE = pd.DataFrame(CURVE * [1e4, 1, 1, 1] + [1e10, 0, 0, 0], columns=list("abcd")).assign(e=7.0)
BARS = np.uint8(255 * (np.arange(6)[:, None] == RNG.integers(6, size=(200, 1, 1))) * np.ones(5))
SPLIT = splits.rows(np.arange(len(CURVE)), np.zeros(0, int), None, 0)
QUICK = {"epochs": 2, "compress": False, "hidden": "8"}


def test_the_linear_autoencoder_reaches_the_error_and_subspace_of_pca():
    x = RNG.normal(size=(1000, 6)) * [4, 3, 1, 1, 1, 1] @ np.linalg.qr(RNG.normal(size=(6, 6)))[0]
    model = latent.fit.autoencoder(x, dim=2, network="linear", epochs=30, compress=False)
    peer = latent.fit.pca(x, dim=2, refit=False)
    assert not model.settings.shortcut
    assert model.results["test_squared_error"] == pytest.approx(
        peer.results["test_squared_error"], 0.02
    )
    directions = model.decode(np.eye(2)) - model.decode(np.zeros(2))
    assert subspace_angles(directions.T, peer.params.components.T).max() < 0.06


def test_an_untrained_shortcut_is_pca_and_harmful_training_is_not_kept(caplog):
    model = latent.fit.autoencoder(TABLE, dim=2, optimizer=lambda _: optax.adam(-0.05), **QUICK)
    results = model.results
    assert results["best_step"] == 0
    assert results["test_squared_error"] == pytest.approx(results["pca_test_squared_error"], 1e-3)
    model.inpaint(TABLE[:2]), model.inpaint(TABLE[:2].assign(b=np.nan))
    assert "nothing is filled in" in caplog.text and "did not learn to fill in" in caplog.text


@pytest.fixture(scope="module")
def filler(tmp_path_factory):
    """A run that learned to denoise and inpaint, from a table that has holes of its own."""
    run, holed = (
        tmp_path_factory.mktemp("filler") / "run",
        TABLE.mask(RNG.random(TABLE.shape) < 0.03),
    )
    options = {"hide": "random", "noise": "gaussian", "noise_level": 0.2, "dim": 2, "epochs": 60}
    latent.fit.autoencoder(holed, workdir=run, **options)
    return run


def test_each_use_beats_its_baseline_on_a_curve(filler):
    results = latent.load(filler).results
    assert results["inpainted_squared_error"] < results["mean_filled_squared_error"] * 0.8
    assert results["denoised_squared_error"] < results["noisy_squared_error"]


def test_a_column_that_was_constant_cannot_throw_the_latents(filler):
    model = latent.load(filler)
    np.testing.assert_array_equal(model.encode(TABLE.assign(e=8.0)), model.encode(TABLE))
    assert model.decode(np.zeros((0, 2))).shape == (0, 5)


def test_the_command_fills_cells_and_compresses_new_rows(filler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new = TABLE[:20].assign(id=[f"r{i}" for i in range(20)])
    new.to_csv("whole.csv", index=False)
    new.assign(b=np.nan).to_csv("holes.csv", index=False)
    cli.dispatch(["encode", str(filler), "holes.csv", "filled.csv", "--inpaint"])
    filled = pd.read_csv("filled.csv")
    assert abs(filled.a - new.a).max() < 1e-4 and abs(filled.b - new.b).mean() < 0.3
    for arguments in (
        "whole.csv z.ltz --step=0.001",
        "z.ltz back.csv",
        "whole.csv clean.csv --denoise",
    ):
        cli.dispatch(["encode", str(filler), *arguments.split()])
    back, clean = (pd.read_csv(name, index_col="id") for name in ("back.csv", "clean.csv"))
    assert list(back.index) == list(new.id)
    np.testing.assert_allclose(back.iloc[:, 1:], clean.iloc[:, 1:], atol=0.01)
    with pytest.raises(latent.InputError, match=r"line 2: .* 'b' is missing"):
        cli.dispatch(["encode", str(filler), "holes.csv"])
    with pytest.raises(latent.InputError, match="leave hidden cells empty"):
        cli.dispatch(["encode", str(filler), "whole.csv", "--mask=holes.csv"])


def test_a_convolutional_model_inpaints_under_a_users_mask(tmp_path, monkeypatch):
    monkeypatch.setattr(uses, "MAX_RAW_NUMBERS", 1000)
    mask = np.arange(5)[None].repeat(6, 0) < 2
    np.save(tmp_path / "mask.npy", mask)
    labels = BARS[:, :, 0].argmax(1)
    options = {"hide": "mask", "mask": tmp_path / "mask.npy", "dim": 3, "hidden": "4", "epochs": 25}
    model = latent.fit.autoencoder(
        {"x_train": BARS, "y_train": labels, "x_test": BARS, "y_test": labels},
        network="conv",
        **options,
    )
    assert abs(model.inpaint(BARS[:9] * ~mask, mask) - BARS[:9] / 255).max() < 0.3
    assert abs(model.denoise(BARS) - BARS / 255).max() < 0.3  # Whole images are rebuilt too.
    assert "raw_probe_accuracy" not in model.results
    assert (
        model.results["probe_accuracy"] > 0.8
        and model.results["compressed_bytes"] < model.results["jpeg_bytes"]
    )


def test_a_vae_of_a_table_beats_independent_gaussians_and_samples_like_it(tmp_path):
    options = {"dim": 2, "epochs": 40, "test_samples": 200, "covariance": "full"}
    results = latent.fit.vae(TABLE, workdir=tmp_path / "run", **options).results
    train, test = (TABLE.to_numpy()[rows, :4] for rows in (SPLIT.train, SPLIT.test))
    independent = norm(train.mean(0), train.std(0)).logpdf(test).sum(1).mean()
    assert results["independent_log_likelihood"] == pytest.approx(independent, abs=1e-3)
    assert independent + 1 < results["test_elbo"] < results["test_log_likelihood"]
    assert results["active_units"] >= 1 and (tmp_path / "run/figures/alpha.png").exists()

    model = latent.load(tmp_path / "run")
    drawn = model.sample(2000)
    np.testing.assert_allclose(drawn[:, :4].std(0), train.std(0), rtol=0.3)
    np.testing.assert_allclose(drawn[:, 4], 7, rtol=1e-4)
    line = model.interpolate(TABLE[:2], 5)
    np.testing.assert_allclose(line[[0, -1]], model.decode(model.encode(TABLE[:2])), atol=0.1)


def test_an_importance_weighted_vae_of_images_learns_that_there_are_six():
    results = latent.fit.vae(
        {"train": BARS, "test": BARS[:40]},
        held_out=0,
        dim=2,
        samples=3,
        epochs=60,
        test_samples=300,
    ).results
    assert (
        results["independent_log_likelihood"]
        < -10
        < -3
        < results["test_log_likelihood"]
        < -np.log(6) + 0.2
    )


class Wide(nn.Module):
    widths: list

    @nn.compact
    def __call__(self, x):
        return nn.Dense(self.widths[1])(nn.tanh(nn.Dense(self.widths[0])(x)))


def own_network(shape, outputs, dim):
    return Wide([16, outputs]), Wide([16, shape[0]])


def absolute_error(rebuilt, x):
    return abs(rebuilt - x).sum(-1)


def test_a_users_own_network_loss_and_optimizer(tmp_path):
    own = {"network": own_network, "loss": absolute_error, "optimizer": "optax:lion"}
    model = latent.fit.autoencoder(CURVE, dim=2, epochs=30, compress=False, **own)
    assert model.results["test_squared_error"] < model.results["pca_test_squared_error"]
    model.save(tmp_path / "run")
    with pytest.raises(latent.InputError, match="pass it again"):
        latent.load(tmp_path / "run").encode(CURVE)
    again = latent.load(tmp_path / "run").with_network(own_network)
    np.testing.assert_array_equal(again.encode(CURVE), model.embedding.vectors)


def test_a_stopped_run_resumes_to_the_same_bits_and_can_be_continued(tmp_path, monkeypatch):
    whole, record = (
        latent.fit.autoencoder(CURVE, noise="dropout", **QUICK),
        checkpointer.Checkpointer.record,
    )

    def stop_once(self, metrics):
        record(self, metrics)
        if metrics["step"] == 10:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(checkpointer.Checkpointer, "record", stop_once)
    for folder in ("run", "run/refitting"):
        with pytest.raises(loop.Interrupted):
            latent.fit.autoencoder(CURVE, noise="dropout", workdir=tmp_path / "run", **QUICK)
        assert any((tmp_path / folder / "checkpoints").iterdir())
    resumed = latent.fit.autoencoder(CURVE, noise="dropout", workdir=tmp_path / "run", **QUICK)
    np.testing.assert_array_equal(resumed.embedding.vectors, whole.embedding.vectors)
    further = latent.fit.autoencoder(CURVE, init_from=tmp_path / "run", freeze=True, **QUICK)
    np.testing.assert_allclose(further.embedding.vectors, whole.embedding.vectors, atol=1e-6)
    errors = [np.square(model.denoise(CURVE) - CURVE).sum() for model in (further, whole)]
    assert errors[0] < errors[1]


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("autoencoder", {"dim": 4}, "could copy"),
        ("autoencoder", {"network": "conv"}, "needs channels and images"),
        ("autoencoder", {"hidden": "8,x"}, "give widths"),
        ("autoencoder", {"network": lambda shape, outputs, dim: 3}, "Your own network failed"),
        ("vae", {"loss": "bernoulli"}, "from 0 to 1"),
        ("vae", {"covariance": "full", "dim": 2000}, "square of dim"),
        ("vae", {"alpha": 1.0}, "alpha is 1.0"),
    ],
)
def test_what_cannot_work_is_refused(method, options, message):
    with pytest.raises(latent.InputError, match=message):
        getattr(latent.fit, method)(CURVE, **options)


def test_a_continued_run_holds_out_no_row_that_an_earlier_one_trained_on(tmp_path, monkeypatch):
    seen, components = [], data.components
    monkeypatch.setattr(data, "components", lambda *x: seen.append(x[0]) or components(*x))
    x, quick = np.random.default_rng(0).normal(size=(200, 4)), Autoencoder(hidden="4", epochs=1)

    def split(rows, name, **start):
        settings = {**vars(quick), "compress": False, "refit": False, **start}
        latent.fit.autoencoder(x[rows], workdir=tmp_path / name, **settings)
        return [set(rows[part]) for part in seen[-1].split]

    first = split(np.arange(100), "a")
    second = split(np.arange(50, 150), "b", init_from=tmp_path / "a")
    _, valid, test = split(np.arange(200), "c", init_from=tmp_path / "b")
    assert len(valid) == len(test) == 20 and not (valid | test) & (first[0] | second[0])
    assert split(np.arange(100), "d", init_from=tmp_path / "a") == first
