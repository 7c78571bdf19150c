import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

import sparsekit
from sparsekit import SparsekitError
from sparsekit.solvers import gram_solving
from sparsekit.solvers.table import SOLVERS


def problem(seed, size=None, count=None, signals=6):
    rng = np.random.default_rng(seed)
    size, count = size or rng.integers(8, 40), count or rng.integers(40, 130)
    atoms = rng.standard_normal((count, size))
    return rng.standard_normal((signals, size)), atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def slow_order_recursive(signal, atoms, sparsity):
    def fit(support):
        code = np.zeros(len(atoms))
        code[support] = np.linalg.lstsq(atoms[support].T, signal)[0]
        return code

    support = []
    for _ in range(sparsity):
        others = sorted(set(range(len(atoms))) - set(support))
        support.append(min(others, key=lambda atom: np.linalg.norm(signal - fit([*support, atom]) @ atoms)))
    return fit(support)


def slow_mp(signal, atoms, steps):
    code = np.zeros(len(atoms))
    for _ in range(steps):
        correlations = atoms @ (signal - code @ atoms)
        best = np.abs(correlations).argmax()
        code[best] += correlations[best]
    return code


def rule_for(solver, scale=1.0):
    stops = SOLVERS[solver].stops
    return {"sparsity": 3} if "sparsity" in stops else {stops[0]: 0.3 * scale}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pursuits_equal_their_slow_twins(seed, dtype):
    signals, atoms = problem(seed, signals=3)
    given, tolerance = (signals.astype(dtype), atoms.astype(dtype)), 1000 * np.finfo(dtype).eps
    for codes, expected in [
        (sparsekit.omp(*given, sparsity=6), [slow_order_recursive(s, atoms, 6) for s in signals]),
        (
            sparsekit.omp(*given, sparsity=6, rule="textbook"),
            orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=6).T,
        ),
        (sparsekit.mp(*given, sparsity=12), [slow_mp(s, atoms, 12) for s in signals]),
    ]:
        assert codes.dtype == dtype and codes.has_canonical_format
        np.testing.assert_allclose(codes.toarray(), expected, atol=tolerance)


@pytest.mark.parametrize("solver", ["omp", "omp-textbook", "mp", "gp", "lars", "bp"])
def test_each_signal_meets_its_own_error(solver):
    signals, atoms = problem(1, 20, 70)
    errors = np.array([1e-4, 0.01, 0.5, 1, 2, 100])
    codes = sparsekit.solve(signals, atoms, solver, max_error=errors)
    assert (np.linalg.norm(signals - codes @ atoms, axis=1) <= errors).all()
    assert codes[[4]].nnz < codes[[1]].nnz and codes[[5]].nnz == 0


def test_omp_stops_at_the_first_rule_met():
    signals, atoms = problem(2, 20, 70, signals=1)
    errors = [
        np.linalg.norm(signals - sparsekit.omp(signals, atoms, sparsity=n) @ atoms) for n in range(1, 12)
    ]
    assert sparsekit.omp(signals, atoms, sparsity=9, max_error=errors[4] * 1.001).nnz == 5
    assert sparsekit.omp(signals, atoms, sparsity=3, max_error=errors[4]).nnz == 3
    gains = -np.diff(np.square([np.linalg.norm(signals), *errors]))
    assert sparsekit.solve(signals, atoms, min_gain=0.5).nnz == np.argmax(gains < 0.5) > 0


@pytest.mark.parametrize("solver", ["omp", "omp-textbook", "gp", "sp", "cosamp", "bp", "focuss", "sbl"])
def test_sparse_signals_are_recovered_where_coherence_promises_it(solver):
    # Coherence 1/8 allows 4 atoms.
    atoms, rng = sparsekit.load_dictionary("dirac+hadamard:64").atoms, np.random.default_rng(3)
    truth = np.zeros((8, 128))
    for code in truth:
        code[rng.choice(128, 4, replace=False)] = rng.choice([-1, 1], 4) * rng.uniform(1, 2, 4)
    rule = {"sbl": {"penalty": 1e-4}, "bp": {}, "focuss": {}}.get(solver, {"sparsity": 4})
    codes = sparsekit.solve(truth @ atoms, atoms, solver, **rule)
    np.testing.assert_allclose(codes.toarray(), truth, atol=1e-6)
    assert codes.nnz == 32


@pytest.mark.parametrize("solver", SOLVERS)
def test_degenerate_problems(solver):
    signals, atoms = problem(4, 12, 20)
    atoms = np.vstack([atoms, atoms[:5], -atoms[:2], np.zeros((1, 12)), atoms[0] + atoms[1]])
    signals[0], signals[1] = 0, 5 * atoms[7]
    signals.flags.writeable = atoms.flags.writeable = False
    codes = sparsekit.solve(signals, atoms, solver, **rule_for(solver))
    errors = np.linalg.norm(signals - codes @ atoms, axis=1)
    assert codes[[0]].nnz == codes[:, [27]].nnz == 0
    assert errors[1] < 0.5 and (errors[2:] < np.linalg.norm(signals[2:], axis=1)).all()
    assert sparsekit.solve(signals[:0], atoms, solver, **rule_for(solver)).shape == (0, 29)
    assert sparsekit.solve(signals, 0 * atoms, solver, **rule_for(solver)).nnz == 0


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_signals_scale_does_not_matter(solver, scale):
    signals, atoms = problem(5, 10, 33, signals=2)
    plain = sparsekit.solve(signals, atoms, solver, **rule_for(solver))
    scaled = sparsekit.solve(signals * scale, atoms, solver, **rule_for(solver, scale))
    np.testing.assert_allclose(scaled.toarray() / scale, plain.toarray(), atol=1e-6)


@pytest.mark.parametrize("scale", [1e-25, 1e-4, 1e25])
def test_float32_at_any_scale_of_signals_and_atoms(scale):
    signals, atoms = problem(6)
    norms = np.geomspace(1e-6, 1e6, len(atoms))
    codes = sparsekit.omp(np.float32(signals * scale), np.float32(atoms * norms[:, None]), sparsity=5)
    np.testing.assert_allclose(
        codes.toarray() * norms / scale, sparsekit.omp(signals, atoms, sparsity=5).toarray(), atol=1e-4
    )


def test_float32_survives_a_nearly_singular_dictionary():
    rng = np.random.default_rng(7)
    atoms = np.float32(rng.standard_normal((200, 48)) * np.geomspace(1, 1e-4, 48))
    signals = np.float32(rng.standard_normal((50, 48)))
    norms = np.linalg.norm(signals, axis=1)
    for sparsity in (20, 48):
        codes = sparsekit.omp(signals, atoms, sparsity=sparsity)
        assert (np.linalg.norm(signals - codes @ atoms, axis=1) < norms).all()
    codes = sparsekit.omp(signals, atoms, max_error=0.1 * norms)
    assert (np.linalg.norm(signals - codes @ atoms, axis=1) < 0.101 * norms).all()


@pytest.mark.parametrize("solver", ["omp", "mp", "gp", "lasso", "lars", "group-lasso", "sp", "cosamp", "sbl"])
def test_the_same_codes_without_a_gram_matrix(solver, monkeypatch):
    signals, atoms = problem(8)
    expected = sparsekit.solve(signals, atoms, solver, **rule_for(solver)).toarray()
    monkeypatch.setattr(gram_solving, "MOST_GRAM_BYTES", 0)
    np.testing.assert_allclose(
        sparsekit.solve(signals, atoms, solver, **rule_for(solver)).toarray(), expected, atol=1e-7
    )


def test_the_same_bytes_on_any_number_of_threads():
    signals, atoms = problem(9, 16, 600, signals=3000)
    one, three = (sparsekit.omp(signals, atoms, sparsity=4, threads=count) for count in (1, 3))
    assert (one != three).nnz == 0 and one.nnz == 12000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signals": np.full((1, 3), np.nan)}, "NaN"),
        ({"atoms": np.full((1, 3), np.inf)}, "NaN or infinite"),
        ({"signals": np.ones((1, 1, 3))}, "rows of a real matrix"),
        ({"signals": [[1, 2, 3], [1]]}, "differ in length"),
        ({"atoms": np.eye(4)}, "3 samples and the atoms 4"),
        ({"atoms": np.zeros((0, 3))}, "no atoms"),
        ({"sparsity": 0}, "1 or more"),
        ({"sparsity": 1.5}, "whole number"),
        ({"sparsity": None}, "needs sparsity or max_error"),
        ({"max_error": np.nan}, "0 or more"),
        ({"max_error": [1, 2, 3]}, "each of the 2 signals"),
        ({"penalty": 1}, "takes no penalty"),
        ({"solver": "magic"}, "choose from omp"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(SparsekitError, match=message):
        sparsekit.solve(**{"signals": np.ones((2, 3)), "atoms": np.eye(3), "sparsity": 1, **change})
