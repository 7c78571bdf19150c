import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.linear_model import lars_path

import sparsekit


def problem(seed, unit=False):
    """Coherent atoms of unequal norms, with a repeat among them."""
    rng = np.random.default_rng(seed)
    size, count = rng.integers(5, 45), rng.integers(50, 140)
    atoms = rng.standard_normal((count, size)) * np.geomspace(1, 0.05, size)
    atoms[-1] = atoms[0]
    atoms *= (1 if unit else rng.uniform(0.5, 2, (count, 1))) / np.linalg.norm(atoms, axis=1, keepdims=True)
    return rng.standard_normal((4, size)), atoms


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("penalty", [1.0, 0.1, 0.003])
@pytest.mark.parametrize(
    ("solver", "dtype"),
    [("lasso", np.float64), ("lasso", np.float32), ("nonnegative-lasso", np.float64), ("lars", np.float64)],
)
def test_lasso_codes_are_optimal(seed, penalty, solver, dtype):
    signals, atoms = problem(seed, unit=seed % 2)
    codes = sparsekit.solve(signals.astype(dtype), atoms, solver, penalty=penalty).toarray()
    correlations, tolerance = (signals - codes @ atoms) @ atoms.T, 1e-4 if dtype == np.float32 else 1e-7
    assert (correlations if "negative" in solver else np.abs(correlations)).max() <= penalty + tolerance
    np.testing.assert_allclose(correlations[codes != 0], penalty * np.sign(codes[codes != 0]), atol=tolerance)
    assert "negative" not in solver or codes.min() >= 0


@pytest.mark.parametrize("seed", range(4))
def test_lars_follows_scikit_learns_path(seed):
    signals, atoms = problem(seed)
    path = lars_path(atoms[1:].T, signals[0], method="lasso")[2].T
    sizes = np.count_nonzero(path, axis=1)
    for sparsity in (1, 4):
        code = sparsekit.solve(signals[:1], atoms[1:], "lars", sparsity=sparsity).toarray()[0]
        assert np.abs(path[sizes == sparsity] - code).max(axis=1).min() < 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_basis_pursuit_equals_the_linear_program(seed):
    signals, atoms = problem(seed, unit=seed % 2)
    for signal, code in zip(signals, sparsekit.solve(signals, atoms, "bp").toarray(), strict=True):
        least = linprog(np.ones(2 * len(atoms)), A_eq=np.vstack([atoms, -atoms]).T, b_eq=signal).fun
        np.testing.assert_allclose(code @ atoms, signal, atol=1e-7)
        assert np.abs(code).sum() == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("group_size", [1, 2, 5])
def test_group_lasso_codes_are_optimal(group_size):
    signals, atoms = problem(2)
    codes = sparsekit.solve(signals, atoms, "group-lasso", penalty=0.4, group_size=group_size).toarray()
    correlations = (signals - codes @ atoms) @ atoms.T
    assert codes.any()
    for start in range(0, len(atoms), group_size):
        group = slice(start, start + group_size)
        for values, pulls in zip(codes[:, group], correlations[:, group], strict=True):
            assert np.linalg.norm(pulls) <= 0.4 + 1e-5
            if values.any():
                np.testing.assert_allclose(pulls, 0.4 * values / np.linalg.norm(values), atol=1e-5)


def test_focuss_ends_at_a_stationary_point():
    signals, atoms = problem(3, unit=True)
    codes = sparsekit.solve(signals, atoms[1:], "focuss", penalty=0.1).toarray()
    correlations, used = (signals - codes @ atoms[1:]) @ atoms[1:].T, codes != 0
    assert 0 < used.sum(axis=1).max() <= atoms.shape[1]
    np.testing.assert_allclose(
        correlations[used], 0.1**1.5 * codes[used] / np.abs(codes[used]) ** 1.5, atol=1e-4
    )


def test_bayesian_learning_has_the_closed_form_in_an_orthogonal_basis():
    values, atoms = np.array([[3, -2, 0.4, 0, 1, -0.2]]), sparsekit.load_dictionary("dct:6").atoms
    codes = sparsekit.solve(values @ atoms, atoms, "sbl", penalty=0.5).toarray()
    np.testing.assert_allclose(codes, [[3 - 0.25 / 3, -2 + 0.25 / 2, 0, 0, 0.75, 0]])


@pytest.mark.parametrize("seed", range(4))
def test_a_predicted_code_is_nearly_as_good_as_the_lassos_and_depends_on_no_other_signal(seed):
    atoms = sparsekit.load_dictionary("gabor:64x256").atoms
    signals = np.random.default_rng(seed).standard_normal((40, 64)).cumsum(axis=1)
    exact, predicted = (sparsekit.solve(signals, atoms, name, penalty=1.0) for name in ("lasso", "psd"))
    least, reached = (
        np.sum((signals - codes @ atoms) ** 2) / 2 + abs(codes).sum() for codes in (exact, predicted)
    )
    assert least <= reached < 1.15 * least and predicted.nnz < 1.5 * exact.nnz
    alone = sparsekit.solve(signals[-1:], atoms, "psd", penalty=1.0)
    assert np.allclose(alone.toarray(), predicted.toarray()[-1:])


def test_a_predicted_code_over_a_basis_is_shrunk_by_about_the_penalty():
    code = sparsekit.solve(np.array([[9.0, -4, 0.5, 0]]), np.eye(4), "psd", penalty=1.0).toarray()[0]
    assert np.allclose(code, [8, -3, 0, 0], atol=0.5) and not code[2:].any()
