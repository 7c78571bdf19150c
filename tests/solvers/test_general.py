"""Complex numbers, operators, shared supports and weighted penalties."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array
from scipy.sparse.linalg import aslinearoperator
from sklearn.linear_model import ElasticNet

import sparsekit
from sparsekit import SparsekitError

RULES = {
    **{name: {"sparsity": 4} for name in ("omp", "omp-textbook", "iht")},
    **{"mp": {"max_error": 1e-4}, "lasso": {"penalty": 1e-4}, "bp": {}},
}


def planted(seed, is_complex=False, signals=6):
    rng = np.random.default_rng(seed)
    atoms = rng.normal(size=(90, 60)) + (1j * rng.normal(size=(90, 60)) if is_complex else 0)
    atoms *= rng.uniform(0.9, 1.1, (90, 1)) / np.linalg.norm(atoms, axis=1, keepdims=True)
    codes = rng.permuted(np.pad(rng.uniform(1, 2, (signals, 4)), ((0, 0), (0, 86))), axis=1)
    return atoms, codes * (
        np.exp(7j * rng.random(codes.shape)) if is_complex else rng.choice([-1, 1], codes.shape)
    )


@pytest.mark.parametrize("solver", RULES)
@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("form", [np.asarray, csr_array, aslinearoperator])
def test_planted_codes_are_found_in_every_form(solver, is_complex, form):
    atoms, codes = planted(0, is_complex)
    found = sparsekit.solve(codes @ atoms, form(atoms), solver, **RULES[solver])
    np.testing.assert_allclose(found.toarray(), codes, atol=2e-3)


@pytest.mark.parametrize(
    ("solver", "rule"),
    [
        *((name, {"sparsity": 12}) for name in ("omp", "omp-textbook", "mp")),
        ("omp", {"max_error": 3}),
        ("omp", {"min_gain": 1}),
        ("lasso", {"penalty": 0.7, "weights": np.linspace(0.5, 2, 90)}),
        ("elastic-net", {"penalty": 0.5, "ridge": 0.3}),
        ("bp", {"max_error": 3}),
    ],
)
def test_with_and_without_a_gram_matrix_the_codes_agree(solver, rule):
    atoms, signals = planted(1)[0], np.random.default_rng(2).normal(size=(5, 60))
    dense, sparse = (
        sparsekit.solve(signals, form(atoms), solver, **rule) for form in (np.asarray, csr_array)
    )
    np.testing.assert_allclose(sparse.toarray(), dense.toarray(), atol=0.03 if solver == "bp" else 0.01)


def test_the_elastic_net_is_scikit_learns():
    atoms, signal = planted(3)[0], np.random.default_rng(4).normal(size=60)
    theirs = (
        ElasticNet(0.8 / 60, l1_ratio=0.5 / 0.8, fit_intercept=False, tol=1e-12).fit(atoms.T, signal).coef_
    )
    ours = sparsekit.solve(signal, atoms, "elastic-net", penalty=0.5, ridge=0.3)
    np.testing.assert_allclose(ours.toarray()[0], theirs, atol=1e-6)


def test_weighted_basis_pursuit_is_the_linear_programs():
    atoms, signal, weights = planted(5)[0], np.random.default_rng(6).normal(size=60), np.linspace(0.2, 3, 90)
    best = linprog(np.r_[weights, weights], A_eq=np.c_[atoms.T, -atoms.T], b_eq=signal).fun
    assert abs(sparsekit.solve(signal, atoms, "bp", weights=weights)) @ weights == pytest.approx([best])


def test_signals_that_share_a_support_find_it_in_noise_that_hides_it_from_each():
    rng, (atoms, codes) = np.random.default_rng(7), planted(7, signals=3)
    codes = codes.repeat(12, axis=0) * rng.choice([-1, 1], (36, 90))
    signals = codes @ atoms + rng.normal(0, 0.7, (36, 60))
    joint, alone = (
        sparsekit.solve(signals, atoms, name, sparsity=4, group_size=12) for name in ("somp", "omp")
    )
    assert np.array_equal(joint.toarray() != 0, codes != 0)
    assert np.mean(alone.toarray()[codes != 0] != 0) < 0.8


def test_complex_frames_are_recovered_from_projections():
    atoms, codes = planted(8, is_complex=True)
    frames, projection = codes @ atoms, np.random.default_rng(9).normal(size=(36, 60))
    np.testing.assert_allclose(sparsekit.recover(frames @ projection.T, projection, atoms), frames, atol=1e-4)


@pytest.mark.parametrize(
    ("solver", "options", "message"),
    [
        ("sbl", {"penalty": 1}, "only a real, dense matrix"),
        ("omp", {"sparsity": 1, "weights": [1, 1]}, "no weights"),
        ("lasso", {"penalty": 1, "weights": [1, 0]}, "above 0"),
        ("lasso", {"penalty": 1, "ridge": 1}, "no ridge"),
    ],
)
def test_what_a_solver_cannot_use_is_refused(solver, options, message):
    with pytest.raises(SparsekitError, match=message):
        sparsekit.solve([1j, 0], np.eye(2), solver, **options)


def test_ksvd_by_error_needs_fewer_atoms_and_online_learning_goes_on_gaining():
    rng = np.random.default_rng(10)
    atoms = np.linalg.qr(rng.normal(size=(30, 30)))[0][:, :20]
    signals = rng.permuted(np.pad(rng.normal(size=(6000, 2)), ((0, 0), (0, 28))), axis=1) @ atoms

    def count(learned):
        return sparsekit.omp(signals[:500], learned, max_error=0.6).nnz

    first, last = (sparsekit.ksvd(signals[:2000], 30, max_error=0.6, iterations=n).atoms for n in (0, 30))
    assert count(last) < 0.8 * count(first)
    learner, counts = sparsekit.KSVD(30, sparsity=2, iterations=0), []
    for batch in np.split(signals, 20):
        counts.append(count(learner.partial_fit(batch).components_))
    assert counts[-1] < 0.8 * counts[0]
