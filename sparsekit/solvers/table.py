"""Every solver by name, with the stop rules that it takes. The command line reads this without numpy."""

from typing import TYPE_CHECKING, NamedTuple

from sparsekit.errors import SparsekitError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Stop(NamedTuple):
    """When a code is finished: at whichever rule is met first. An array has one value for each signal."""

    sparsity: int | None = None  # the most atoms
    max_error: ArrayLike | None = None  # the residual's norm
    min_gain: ArrayLike | None = None  # the least fall in squared error that earns another atom
    penalty: ArrayLike | None = None  # the weight of the sparsity term, against half the squared error


class Solver(NamedTuple):
    """Functions are module:name, within this package.

    `function` takes a `Problem`: real atoms with their Gram matrix. `general` takes an `Operator`, and serves
    complex numbers and atoms that have no matrix. A solver has one or both. One that fits itself to the atoms
    is a class, and each dictionary gets its own instance.
    """

    function: str | None
    summary: str
    stops: tuple[str, ...]
    double: bool = False  # whether it works in float64 whatever it is given
    exact: bool = False  # whether it may be given no rule, and then fits the signal exactly
    general: str | None = None
    convex: str | None = None  # the penalty whose optimality conditions its answers are held to


_GREEDY, _SPARSITY, _PENALTY = ("sparsity", "max_error", "min_gain"), ("sparsity",), ("penalty",)
L1, NONNEGATIVE, GROUPS = "ℓ1", "non-negative", "groups"

SOLVERS = {
    "omp": Solver(
        "omp:omp", "orthogonal matching pursuit, order-recursive", _GREEDY, general="simultaneous:omp"
    ),
    "omp-textbook": Solver(
        "omp:textbook_omp",
        "orthogonal matching pursuit, by correlation",
        _GREEDY,
        general="simultaneous:textbook_omp",
    ),
    "somp": Solver(None, "simultaneous OMP, for neighbouring signals", _GREEDY, general="simultaneous:somp"),
    "mp": Solver("mp:mp", "matching pursuit", _GREEDY, general="mp:general_mp"),
    "gp": Solver("gradient_pursuit:gradient_pursuit", "gradient pursuit", _GREEDY),
    "sp": Solver("subspace_pursuit:subspace_pursuit", "subspace pursuit", _SPARSITY, double=True),
    "cosamp": Solver("subspace_pursuit:cosamp", "compressive sampling pursuit", _SPARSITY, double=True),
    "iht": Solver(None, "iterative hard thresholding", _SPARSITY, general="hard_thresholding:iht"),
    "lasso": Solver("lasso:lasso", "LASSO", _PENALTY, general="proximal:lasso", convex=L1),
    "nonnegative-lasso": Solver(
        "lasso:nonnegative_lasso", "LASSO with no negative values", _PENALTY, convex=NONNEGATIVE
    ),
    "elastic-net": Solver("lasso:lasso", "LASSO with a ridge", _PENALTY, general="proximal:lasso", convex=L1),
    "psd": Solver("predictive:Predictor", "a quick prediction of the LASSO's code", _PENALTY),
    "lars": Solver("lars:lars", "the LASSO's path", ("sparsity", "max_error", "penalty"), convex=L1),
    "bp": Solver(
        "lars:lars",
        "basis pursuit",
        ("max_error",),
        double=True,
        exact=True,
        general="proximal:basis_pursuit",
        convex=L1,
    ),
    "group-lasso": Solver(
        "group_lasso:group_lasso", "LASSO on neighbouring atoms", _PENALTY, double=True, convex=GROUPS
    ),
    "focuss": Solver("focuss:focuss", "FOCUSS", _PENALTY, double=True, exact=True),
    "sbl": Solver("bayesian:bayesian", "sparse Bayesian learning", _PENALTY, double=True),
}


def find_solver(name: str) -> Solver:
    if name not in SOLVERS:
        raise SparsekitError(f"there is no solver {name!r}: choose from {', '.join(SOLVERS)}")
    return SOLVERS[name]


def check_stop(name: str, stop: Stop) -> None:
    """Refuse rules that a solver would ignore, and the lack of one that it needs."""
    solver = find_solver(name)
    given = [rule for rule, value in stop._asdict().items() if value is not None]
    if unknown := [rule for rule in given if rule not in solver.stops]:
        raise SparsekitError(f"the {name} solver takes no {unknown[0]}: give {' or '.join(solver.stops)}")
    if not given and not solver.exact:
        raise SparsekitError(f"the {name} solver needs {' or '.join(solver.stops)}: give it")
