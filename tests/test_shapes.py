import numpy as np
import pytest
from jaxtyping import TypeCheckError

from latent import align, losses
from latent.svd import solvers


@pytest.mark.parametrize(
    ("function", "right", "wrong"),
    [
        (losses.squared_error, [(5, 3), (5, 3)], [(5, 3), (5, 1)]),
        (align.procrustes, [(5, 3), (5, 3)], [(5, 3), (5, 2)]),
        (solvers.signs, [(3, 3)], [(3, 3, 3)]),
    ],
)
def test_a_shape_that_the_annotations_rule_out_is_refused(function, right, wrong):
    function(*(np.ones(shape, np.float32) for shape in right))
    with pytest.raises(TypeCheckError):
        function(*(np.ones(shape, np.float32) for shape in wrong))
