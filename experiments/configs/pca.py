"""PCA presets. `latent pca --config=mnist` has a test squared error of about 13.9."""

PRESETS = {
    "mnist": {"data": "mnist", "dim": 30},
    "fashion-mnist": {"data": "fashion-mnist", "dim": 30},
}
