"""Every solver's code is finite and no worse than zeros, and a convex one's is optimal or is reported."""

import warnings

import numpy as np
import pytest

import sparsekit
from sparsekit import SparsekitError
from sparsekit.io.stored.npz import write_npz
from sparsekit.solvers import careful_lasso, lasso
from sparsekit.solvers.table import SOLVERS


def conditioned(rng, condition, count=36, dimension=14):
    left, right = (np.linalg.qr(rng.normal(size=(size, dimension)))[0] for size in (count, dimension))
    atoms = left * np.geomspace(1, 1 / condition, dimension) @ right
    return rng.normal(size=(4, dimension)), atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def solved(signals, atoms, solver, **rule):
    """The codes in float64, and whether the solver owned up to a miss."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        codes = sparsekit.solve(signals, atoms, solver, **rule).toarray().astype(float)
    assert all("nearly dependent" in str(each.message) for each in caught)
    return codes, bool(caught)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_code_is_worse_than_zeros(solver, dtype):
    rng = np.random.default_rng(0)
    limits = {"sparsity": (1, 9, 10**6), "penalty": (1e-12, 1e-4, 1e9), "max_error": (1e-12, 0.5, 1e9)}
    rules = [{name: value} for name in limits if name in SOLVERS[solver].stops for value in limits[name]]
    for condition in (1, 1e3, 1e6, 1e9, 1e12):
        signals, atoms = conditioned(rng, condition)
        for rule in rules:
            codes, _ = solved(signals.astype(dtype), atoms.astype(dtype), solver, **rule)
            left = np.linalg.norm(signals - codes @ atoms, axis=1) / np.linalg.norm(signals, axis=1)
            assert left.max() < 1.001, (condition, rule)


@pytest.mark.parametrize("solver", ["lasso", "nonnegative-lasso", "lars"])
@pytest.mark.parametrize("condition", [1, 1e3, 1e6, 1e12])
@pytest.mark.parametrize("penalty", [1e-4, 1e-2, 1])
def test_a_convex_answer_is_optimal_with_no_complaint(solver, condition, penalty):
    signals, atoms = conditioned(np.random.default_rng(1), condition)
    codes, complained = solved(signals, atoms, solver, penalty=penalty)
    pulls = (signals - codes @ atoms) @ atoms.T
    assert not complained and (pulls if solver == "nonnegative-lasso" else abs(pulls)).max() < 1.02 * penalty
    np.testing.assert_allclose(pulls[codes != 0], penalty * np.sign(codes[codes != 0]), rtol=0.02)


@pytest.mark.parametrize("factor", [np.nan, 1e6, 0.5])
def test_a_solver_that_goes_wrong_is_caught(monkeypatch, factor):
    def faulty(problem, sound=lasso.lasso):
        sound(problem)
        np.multiply(problem.codes, factor, out=problem.codes, where=problem.codes != 0)

    monkeypatch.setattr(lasso, "lasso", faulty)
    signals, atoms = conditioned(np.random.default_rng(2), 1)
    codes, complained = solved(signals, atoms, "lasso", penalty=0.1)
    assert not complained and abs((signals - codes @ atoms) @ atoms.T).max() == pytest.approx(0.1, rel=1e-3)
    monkeypatch.setattr(careful_lasso, "lasso", faulty)
    codes, complained = solved(signals, atoms, "lasso", penalty=0.1)
    assert complained and np.isfinite(codes).all() and codes.any() == (factor == 0.5)


def test_nothing_that_is_not_finite_is_saved(tmp_path):
    with pytest.raises(SparsekitError, match="not written"):
        write_npz(tmp_path / "a.npz", "code", 1, {"values": np.array([1, np.inf])})
    assert not list(tmp_path.iterdir())
