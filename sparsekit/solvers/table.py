"""Every solver by name, with the stop rules that it takes. The command line reads this without numpy."""

from typing import TYPE_CHECKING, NamedTuple

from sparsekit.errors import SparsekitError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Stop(NamedTuple):
    """When a code is finished: at whichever rule is met first. An array has one value for each signal."""

    sparsity: int | None = None  # the most atoms
    max_error: "ArrayLike | None" = None  # the residual's norm
    min_gain: "ArrayLike | None" = None  # the least fall in squared error that earns another atom
    penalty: "ArrayLike | None" = None  # the weight of the sparsity term, against half the squared error


class Solver(NamedTuple):
    function: str  # module:name, within this package
    summary: str
    stops: tuple[str, ...]
    needs: str | None = None  # a rule that must be given. If none is named, any one will do
    double: bool = False  # whether it works in float64 whatever it is given


_GREEDY = ("sparsity", "max_error", "min_gain")

SOLVERS = {
    "omp": Solver("omp:omp", "orthogonal matching pursuit, order-recursive", _GREEDY),
    "omp-textbook": Solver("omp:textbook_omp", "orthogonal matching pursuit, by correlation", _GREEDY),
    "mp": Solver("mp:mp", "matching pursuit", _GREEDY),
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
    if not given or solver.needs not in (None, *given):
        raise SparsekitError(f"the {name} solver needs {solver.needs or ' or '.join(solver.stops)}: give it")
