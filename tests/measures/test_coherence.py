"""The report against closed forms, and against brute force on small matrices."""

import itertools

import numpy as np
import pytest
from scipy.linalg import dft, hadamard, null_space

import sparsekit
from sparsekit.measures import gram, spark_guesses, spark_subsets
from sparsekit.measures.dependence import Bounds, Clock


def unit(atoms):
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def report(atoms, **options):
    """With more time than any test needs, so that none depends on the machine's speed."""
    return sparsekit.coherence(atoms, **{"time_limit": 600, "max_sparsity": 3, "threads": 1, **options})


def incidence(count, edges):
    return np.array([np.eye(count)[a] - np.eye(count)[b] for a, b in edges])


def steiner():
    """Each of 4 points puts three rows of a Hadamard matrix on the 3 pairs that it lies in."""
    pairs, atoms = list(itertools.combinations(range(4), 2)), np.zeros((4, 4, 6))
    for point in range(4):
        atoms[point][:, [point in pair for pair in pairs]] = hadamard(4)[:, 1:]
    return atoms.reshape(16, 6)


def simplex(dimension):
    return null_space(np.ones((1, dimension + 1)))


def least_singular_value(atoms, chosen):
    return np.linalg.svd(atoms[list(chosen)], compute_uv=False)[-1] if len(chosen) <= atoms.shape[1] else 0


def brute_spark(atoms, tolerance):
    sets = (itertools.combinations(range(len(atoms)), size) for size in range(2, len(atoms) + 1))
    return next(
        (len(each) for each in itertools.chain(*sets) if least_singular_value(atoms, each) < tolerance), None
    )


PETERSEN = [edge for i in range(5) for edge in ((i, (i + 1) % 5), (i, i + 5), (i + 5, (i + 2) % 5 + 5))]
HEAWOOD = [(i, (i + 1) % 14) for i in range(14)] + [(i, (i + 5) % 14) for i in range(0, 14, 2)]
KNOWN = {
    "Steiner": (steiner(), 1 / 3, 4),
    "Petersen": (incidence(10, PETERSEN), 1 / 2, 5),
    "Heawood": (incidence(14, HEAWOOD), 1 / 2, 6),
    "simplex": (simplex(6), 1 / 6, 7),
    "Mercedes": (simplex(2), 1 / 2, 3),
    "Dirac and Hadamard": (np.vstack([np.eye(16), hadamard(16)]), 1 / 4, 8),
    "Dirac and Fourier, prime": (np.vstack([np.eye(7), dft(7)]), 7**-0.5, 8),
    "Dirac and Fourier, square": (np.vstack([np.eye(9), dft(9)]), 1 / 3, 6),
    "one dimension": (np.array([[2.0], [-3.0]]), 1, 2),
}


@pytest.mark.parametrize("name", KNOWN)
def test_closed_forms(name):
    atoms, mutual, spark = KNOWN[name]
    found = report(atoms)
    assert found["mutual_coherence"] == pytest.approx(mutual)
    assert [found["spark"][key] for key in ("lower", "upper", "exact", "cut_short")] == [
        spark,
        spark,
        True,
        False,
    ]
    assert len(found["spark"]["witness"]) == spark > np.linalg.matrix_rank(atoms[found["spark"]["witness"]])
    assert found["guarantees"]["unique"] == (spark - 1) // 2


def test_the_steiner_frame_is_tight_and_meets_the_welch_bound():
    found = report(steiner())
    assert found["welch_ratio"] == pytest.approx(1) and found["frame_bounds"] == pytest.approx([16 / 6] * 2)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_the_simplex_s_isometry_and_recovery(size, n=8):
    found = report(simplex(n), support=range(size), max_sparsity=5)
    assert found["support"]["recovery_coefficient"] == pytest.approx((n + 1 - 2 * size) / (n + 1 - size))
    assert [(each["lower"], each["exact"]) for each in found["restricted_isometry"]] == [
        (pytest.approx((s - 1) / n), True) for s in range(2, 6)
    ]
    assert found["guarantees"]["omp"] == 4


def test_the_isometry_of_dirac_and_hadamard():
    constants = report(KNOWN["Dirac and Hadamard"][0], max_sparsity=4)["restricted_isometry"]
    expected = [np.sqrt(s // 2 * (s - s // 2) / 16) for s in (2, 3, 4)]
    assert (
        [each["lower"] for each in constants]
        == [each["upper"] for each in constants]
        == pytest.approx(expected)
    )


@pytest.mark.parametrize("seed", range(24))
def test_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    shape, tolerance = (rng.integers(4, 11), rng.integers(2, 9)), [1e-10, 1e-10, 0.03, 0.1][seed % 4]
    atoms = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if seed % 3 == 0 else 0)
    if seed % 2:
        used = rng.integers(1, 4)
        atoms[-1] = rng.standard_normal(used) @ atoms[:used] + tolerance * 1e-6 * atoms[-1]
    atoms = unit(atoms)
    spark = brute_spark(atoms, tolerance)
    found, hurried = (
        report(atoms, tolerance=tolerance, max_sparsity=4, time_limit=limit) for limit in (600, 0)
    )
    assert found["spark"]["exact"] and found["spark"]["upper"] == spark
    assert not spark or hurried["spark"]["lower"] <= spark <= hurried["spark"]["upper"]
    for exact, bounds in zip(found["restricted_isometry"], hurried["restricted_isometry"], strict=True):
        sets = atoms[list(itertools.combinations(range(len(atoms)), exact["sparsity"]))]
        true = np.abs(np.linalg.eigvalsh(sets.conj() @ sets.mT) - 1).max()
        assert exact["exact"] and exact["lower"] == pytest.approx(true)
        assert bounds["lower"] - 1e-9 <= true <= bounds["upper"] + 1e-9


@pytest.mark.parametrize("threads", [1, 3])
def test_every_set_is_in_some_branch(monkeypatch, threads):
    monkeypatch.setattr(spark_subsets, "_WORK_AT_ONCE", 3000)
    for chosen in itertools.combinations(range(8), 3):
        atoms = np.random.default_rng(0).standard_normal((8, 7))
        atoms[chosen[1]] = atoms[chosen[0]] - 2 * atoms[chosen[2]]
        found = [tuple(each) for each, _ in spark_subsets.check_all(unit(atoms), 3, 1e-10, threads)]
        assert len(found) > 3 and list(filter(None, found)) == [chosen]


@pytest.mark.parametrize("solver", ["omp", "lars"])
def test_coding_finds_a_planted_dependence(solver):
    atoms = np.random.default_rng(0).standard_normal((48, 32))
    atoms[40] = atoms[[3, 7, 11, 20, 21]].sum(axis=0)
    bounds = Bounds(unit(atoms), 32, 2, 1e-10, Clock(600))
    assert any(bounds.upper < 33 for _ in spark_guesses.code_with_others(bounds, solver))
    assert bounds.best.atoms == [3, 7, 11, 20, 21, 40]


def test_exchanging_bases_finds_the_comb():
    bounds = Bounds(unit(np.vstack([np.eye(64), hadamard(64)])), 64, 9, 1e-10, Clock(600))
    assert any(bounds.upper == 16 for _ in spark_guesses.exchange_bases(bounds))


def test_near_dependence_that_could_be_chance_is_not_called_the_spark():
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((9, 5))
    atoms[8] = atoms[:4].sum(axis=0) + 1e-11 * rng.standard_normal(5)
    spark = report(atoms)["spark"]
    assert (spark["lower"], spark["upper"], spark["exact"], spark["cut_short"]) == (5, 6, False, False)
    assert spark["doubtful"]["atoms"] == [0, 1, 2, 3, 8]
    assert report(atoms, tolerance=1e-8)["spark"]["upper"] == 5


def test_independent_zero_repeated_and_single_atoms():
    assert report(np.eye(4))["spark"]["upper"] is None and report(np.eye(4))["welch_bound"] == 0
    assert report([[3.0, 4.0]])["cumulative_coherence"] == []
    found = report([[0, 0], [1e-200, 0], [0, 1], [-1e200, 0], [0.1, 1]])
    assert (found["zero_atoms"], found["duplicates"], found["near_duplicates"]) == ([0], [[1, 3]], [[2, 4]])
    assert found["spark"]["witness"] == [0] and found["guarantees"]["omp"] == 0 and found["normalised"]


@pytest.mark.parametrize("threads", [1, 3])
def test_tiles_give_what_the_whole_gram_matrix_does(monkeypatch, threads):
    monkeypatch.setattr(gram, "TILE", 128)
    rng = np.random.default_rng(0)
    atoms = unit(rng.standard_normal((700, 6)) + np.linspace(0, 4, 700)[:, None])
    products = np.abs(atoms @ atoms.T) * (1 - np.eye(700))
    survey = gram.survey(atoms, threads)
    assert np.allclose(survey.nearest, -np.sort(-products)[:, :32])
    assert survey.mean == pytest.approx(products.sum() / (700 * 699))
    assert survey.close_count == np.count_nonzero(products >= 0.99) / 2
    assert np.allclose([products[pair] for pair in survey.closest], -np.sort(-products.ravel())[:200:2])
    picture, counts = gram.overview(atoms, threads)
    assert (
        np.allclose(picture, products.reshape(350, 2, 350, 2).max(axis=(1, 3))) and counts.sum() == 350 * 699
    )


def test_cross_coherence_and_trials():
    found = report("dirac+hadamard:16", against=np.eye(16)[[4]] + np.eye(16)[[5]], trials=40, time_limit=0)
    assert found["against"]["coherence"] == pytest.approx(0.5**0.5) and found["against"]["pair"] == [4, 0]
    first, second, *_, last = found["trials"]["recovered"]
    assert first["omp"] == second["omp"] == second["basis_pursuit"] == 1  # as is guaranteed
    assert last["omp"] == last["basis_pursuit"] == 0
