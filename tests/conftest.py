import os
import subprocess
import sys
from pathlib import Path

import hypothesis
import jax
import numpy as np
import pytest

from tests import shapes

shapes.enforce()

# Compiling is most of the suite's time, and these flags cut it to a third. Commands that the tests
# start are compiled as a user's are, unless they ask for these.
QUICK = "--xla_backend_optimization_level=0"
QUICK += " --xla_cpu_use_fusion_emitters=false" * (jax.__version_info__ < (0, 11))
os.environ["XLA_FLAGS"] = QUICK
jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_numpy_rank_promotion", "raise")
hypothesis.settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def data_dir(tmp_path_factory, monkeypatch):
    """An empty data folder, so that no test sees the user's."""
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setenv("LATENT_DATA_DIR", str(folder))
    return folder


@pytest.fixture(scope="module")
def one_device():
    """For modules that train at length. tests/training shows that four devices do the same."""
    from latent.training import devices  # noqa: PLC0415  After `shapes.enforce`.

    with devices.using(jax.devices()[:1]):
        yield


@pytest.fixture(scope="session")
def topics():
    """Lines of ten tokens, each drawn from one of eight topics: `t3w7` is word 7 of topic 3."""
    rng = np.random.default_rng(0)
    return [[f"t{t}w{w}" for w in rng.integers(12, size=10)] for t in rng.integers(8, size=1600)]


@pytest.fixture(scope="session")
def topics_file(topics, tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "topics.txt"
    path.write_text("".join(" ".join(line) + "\n" for line in topics))
    return path


@pytest.fixture(scope="session")
def purity():
    """The share of words whose five nearest neighbours are of their own topic."""

    def measure(embedding):
        found = zip(embedding.names, embedding.nearest(embedding.names, 5), strict=True)
        return np.mean([all(n[:2] == name[:2] for n, _ in near) for name, near in found])

    return measure


@pytest.fixture
def python(tmp_path, tmp_path_factory):
    """Starts Python in a scratch folder, on one device."""

    def start(*arguments, **environment):
        cache = str(tmp_path_factory.getbasetemp() / "compiled")
        environment = {"PYTHONPATH": str(ROOT), "JAX_COMPILATION_CACHE_DIR": cache} | environment
        return subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"XLA_FLAGS": ""} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start
