import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import sparsekit


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [sparsekit.KSVD(iterations=2), sparsekit.SparseCoder()])
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize(
    "coder", [sparsekit.KSVD(100, sparsity=4, iterations=5), sparsekit.SparseCoder(solver="lasso", penalty=1)]
)
def test_in_a_pipeline(coder):
    images, digits = load_digits(return_X_y=True)
    pipeline = make_pipeline(coder, RidgeClassifier()).fit(images[::2], digits[::2])
    assert pipeline.score(images[1::2], digits[1::2]) > 0.85
    assert np.linalg.norm(images - coder.inverse_transform(coder.transform(images))) < 0.3 * np.linalg.norm(
        images
    )
