"""Atoms that are known only by what they do: a complex or sparse matrix, or a scipy `LinearOperator`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from sparsekit.errors import SparsekitError
from sparsekit.models.rows import as_numbers, unit_rows
from sparsekit.solvers.limits import Limits


def _is_operator(atoms: Any) -> bool:
    return hasattr(atoms, "rmatvec")  # importing the class would slow every start


def as_atoms(atoms: Any) -> Any:
    """A checked matrix, a sparse one in rows, or the operator as it is."""
    if issparse(atoms):
        rows = csr_array(atoms, dtype=np.result_type(atoms.dtype, np.float32))
        if not np.isfinite(rows.data).all():
            raise SparsekitError("the atoms have NaN or infinite values: replace them first")
        return rows
    return atoms if _is_operator(atoms) else as_numbers(atoms, "atoms")


def in_precision_of(rows: np.ndarray, atoms: Any) -> Any:
    """Checked atoms, single or double as the signals are, and still real or complex."""
    if _is_operator(atoms := as_atoms(atoms)):
        return atoms
    with np.errstate(over="ignore"):
        precision = np.result_type(rows.real.dtype, np.complex64 if atoms.dtype.kind == "c" else np.float32)
        return atoms.astype(precision, copy=False)


def synthesised(atoms: Any, codes: Any) -> np.ndarray:
    """`codes @ atoms`, for dense or sparse rows of codes."""
    if not _is_operator(atoms):
        product = codes @ atoms
        return product.toarray() if issparse(product) else product
    rows = codes.toarray() if issparse(codes) else codes
    return np.reshape([atoms.rmatvec(row.conj()).conj() for row in rows], (len(rows), atoms.shape[1]))


def analysed(atoms: Any, signals: np.ndarray) -> np.ndarray:
    """Each row's correlations with the atoms: the adjoint of `synthesised`."""
    if not _is_operator(atoms):
        return np.asarray(signals.conj() @ atoms.T).conj()
    return np.reshape([atoms.matvec(row.conj()).conj() for row in signals], (len(signals), atoms.shape[0]))


def known_norms(atoms: Any) -> np.ndarray:
    """An operator's atoms are too many to measure, so each gets their root mean square, by a random code."""
    if issparse(atoms):
        return np.sqrt(abs(atoms).power(2).sum(axis=1, dtype=float))
    if not _is_operator(atoms):
        return unit_rows(atoms)[1]
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (1, atoms.shape[0]))
    if not np.isfinite(norm := np.linalg.norm(synthesised(atoms, signs)) / atoms.shape[0] ** 0.5):
        raise SparsekitError("the operator gives NaN or infinite values")
    return np.full(atoms.shape[0], norm)


class Operator:
    """What a general solver is given: atoms of unit norm, and the weight of the penalty on each."""

    def __init__(self, atoms: Any, weights: np.ndarray | None, ridge: float, group_size: int) -> None:
        self._atoms, self.group_size, (self.count, self.dimension) = atoms, group_size, atoms.shape
        norms = known_norms(atoms)
        self.has_exact_norms = not _is_operator(atoms)
        self._scales = 1 / np.where(norms > 0, norms, norms.max() or 1)
        self.costs = self._scales * (1 if weights is None else weights)
        self.ridges = ridge * self._scales**2 if ridge else None

    @cached_property
    def _unit(self) -> np.ndarray | None:
        return unit_rows(self._atoms)[0] if isinstance(self._atoms, np.ndarray) else None

    def synthesise(self, codes: np.ndarray) -> np.ndarray:
        return synthesised(self._atoms, codes * self._scales) if self._unit is None else codes @ self._unit

    def analyse(self, signals: np.ndarray) -> np.ndarray:
        return (
            analysed(self._atoms, signals) * self._scales
            if self._unit is None
            else analysed(self._unit, signals)
        )

    def atoms(self, indices: np.ndarray) -> np.ndarray:
        if self._unit is not None:
            return self._unit[indices]
        picks = self._scales[indices], indices, np.arange(len(indices) + 1)
        return synthesised(self._atoms, csr_array(picks, (len(indices), self.count)))

    def solved(self, solve: Callable[..., np.ndarray], rows: np.ndarray, limits: Limits) -> csr_array:
        """Codes by a function of (operator, signals, limits), which gets signals of at most unit norm."""
        precision = np.result_type(self._atoms.dtype, np.complex64 if rows.dtype.kind == "c" else np.float32)
        unit, norms = unit_rows(rows.astype(np.result_type(rows, precision)), "signals")
        scales = np.where(norms > 0, norms, 1)
        if getattr(solve, "is_joint", False) and len(rows):
            # Signals that are judged together must keep their proportions.
            scales = np.maximum.reduceat(norms, np.arange(0, len(rows), self.group_size)).repeat(
                self.group_size
            )[: len(rows)]
            scales = np.where(scales > 0, scales, 1)
            unit *= (norms / scales)[:, None]
        scaled = Limits(
            limits.sparsity, limits.errors / scales, limits.gains / scales / scales, limits.penalties / scales
        )
        codes = solve(self, unit.astype(precision), scaled) if len(rows) else np.zeros((0, self.count))
        return csr_array((codes * scales[:, None] * self._scales).astype(precision))
