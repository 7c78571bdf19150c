import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import sparsekit


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [sparsekit.KSVD(iterations=2), sparsekit.SparseCoder(), sparsekit.SparseCodedNet(24, fine_tune=1)],
)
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


def test_the_net_reads_digits_from_patches_of_images():
    images, digits = load_digits(return_X_y=True)
    patches = np.lib.stride_tricks.sliding_window_view(images.reshape(-1, 8, 8), (5, 5), axis=(1, 2))
    patches = patches.reshape(len(images), 16, 25)
    net = sparsekit.SparseCodedNet(128, layers=2, fine_tune=1).fit(patches[:1000:2], digits[:1000:2])
    assert net.score(patches[1::2], digits[1::2]) > 0.9
