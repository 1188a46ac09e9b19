"""The autoencoder and the variational autoencoder."""

from ..method import Method, Score
from ..pca import METHOD as PCA
from . import settings

_PROBES = "probe_accuracy", "probe_seconds", "kmeans_nmi", "kmeans_seconds"
_NUMBERS = "seed", "learning_rate", "weight_decay"

AUTOENCODER = Method(
    "autoencoder",
    settings.Autoencoder,
    f"{__name__}.fit:AutoencoderStages",
    f"{__name__}.model:AutoencoderModel",
    data=PCA.data,
    scores={
        "test_squared_error": Score({"pca_test_squared_error": "PCA"}, headline=True),
        "denoised_squared_error": Score(
            {"pca_denoised_squared_error": "PCA", "noisy_squared_error": "the noisy input"}
        ),
        "inpainted_squared_error": Score({"mean_filled_squared_error": "filled with the mean"}),
        "compressed_psnr": Score(
            {"pca_psnr_at_those_bytes": "PCA at those bytes", "jpeg_psnr": "JPEG"}
        ),
        "compressed_bytes": Score({"jpeg_bytes": "JPEG at the nearest PSNR"}),
        **{name: Score({f"pca_{name}": "PCA", f"raw_{name}": "raw inputs"}) for name in _PROBES},
    },
    shared_step=_NUMBERS,
)
VAE = Method(
    "vae",
    settings.VAE,
    f"{__name__}.fit:VAEStages",
    f"{__name__}.model:VAEModel",
    data=PCA.data,
    scores={
        "test_elbo": Score(headline=True),
        "test_log_likelihood": Score(
            {"independent_log_likelihood": "independent columns"}, headline=True
        ),
    },
    shared_step=(*_NUMBERS, "alpha", "warmup"),
)
