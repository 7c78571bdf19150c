"""The LASSO by an active set that is kept as a QR factorisation of its atoms.

A Gram matrix squares the atoms' condition number, so `lasso` and `lars` lose their digits where it nears 10⁶.
This takes the same steps as `lasso` without one. It is far slower, and gets only what they fail on.
"""

import numpy as np
from scipy.linalg import qr_delete, qr_insert, solve_triangular

from sparsekit.solvers.active_set import MOST_CHANGES_PER_PLACE
from sparsekit.solvers.steps import Problem

_TOLERANCE = 1e-4  # of the penalty
_DEPENDENT = 1e-24  # an atom's squared norm outside the members' span, under which it lies in it


def lasso(problem: Problem, nonnegative: bool = False) -> None:
    for signal, penalty, code in zip(problem.signals, problem.penalties, problem.codes, strict=True):
        members, values = _solve(problem.atoms, signal, penalty * problem.costs, nonnegative)
        code[members] = values


def nonnegative_lasso(problem: Problem) -> None:
    lasso(problem, nonnegative=True)


def _solve(
    atoms: np.ndarray, signal: np.ndarray, limits: np.ndarray, nonnegative: bool
) -> tuple[list[int], np.ndarray]:
    members: list[int] = []
    values, basis, triangle = np.zeros(0), np.eye(len(signal)), np.zeros((len(signal), 0))
    for _ in range(MOST_CHANGES_PER_PLACE * min(atoms.shape)):
        pulls = atoms @ (signal - values @ atoms[members])
        excesses = (pulls if nonnegative else np.abs(pulls)) - limits
        excesses[members] = 0
        atom = int((excesses - _TOLERANCE * limits).argmax())
        excess, sign, value = excesses[atom], np.sign(pulls[atom]), 0.0
        if excess <= _TOLERANCE * limits[atom] + 1e-14 * (1 + np.abs(values).sum()):
            break
        # Raise the atom until it no longer offends. Members that reach zero on the way leave.
        while True:
            used, components = len(members), atoms[atom] @ basis
            outside = components[used:] @ components[used:]
            falls = sign * solve_triangular(triangle[:used], components[:used], check_finite=False)
            waits = np.where(falls * values > 0, values / np.where(falls == 0, 1, falls), np.inf)
            needed = excess / outside if outside > _DEPENDENT else np.inf
            if (step := min(needed, waits.min(initial=np.inf))) == np.inf:
                return members, values
            values, value, excess = values - step * falls, value + sign * step, excess - step * outside
            if step == needed:
                break
            leaver = int(waits.argmin())
            basis, triangle = qr_delete(
                basis, triangle, leaver, which="col", overwrite_qr=True, check_finite=False
            )
            values = np.delete(values, leaver)
            del members[leaver]
        basis, triangle = qr_insert(basis, triangle, atoms[atom], len(members), "col", check_finite=False)
        values = np.append(values, value)
        members.append(atom)
    return members, values
