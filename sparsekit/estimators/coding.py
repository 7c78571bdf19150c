"""Dictionary learning and sparse coding as transformers. Their codes are sparse arrays."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsekit.api.learning import ksvd
from sparsekit.api.solvers import solve
from sparsekit.errors import SparsekitError
from sparsekit.learn.incoherence import limit_coherence
from sparsekit.learn.online import RunningSums
from sparsekit.solvers.table import find_solver
from sparsekit.transforms.builtin import builtin_atoms

FLOATS = [np.float64, np.float32]
_MEMORY_PER_USE = 0.99  # in online learning, an atom rests on about its last hundred uses


def seed_of(random_state: Any) -> int:
    """An integer is its own seed, so that an estimator agrees with the function that it wraps."""
    is_seed = isinstance(random_state, int | np.integer)
    return int(random_state if is_seed else check_random_state(random_state).randint(1 << 31))


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    components_: np.ndarray
    sparsity: int | None

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """The signals that the codes stand for."""
        check_is_fitted(self)
        return check_array(X, accept_sparse="csr", dtype=FLOATS) @ self.components_

    def _signals(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, reset=False)

    def _sparsity(self) -> int:
        """By default a tenth of the features, as in scikit-learn."""
        return max(1, self.n_features_in_ // 10) if self.sparsity is None else self.sparsity

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class KSVD(_Transformer):
    """Learns `n_atoms` atoms, by default one for each feature, and codes by OMP. See `sparsekit.ksvd`.

    After `fit` the atoms are the rows of `components_`, and `errors_` has the error at each iteration.
    """

    def __init__(
        self,
        n_atoms: int | None = None,
        *,
        sparsity: int | None = None,
        max_error: float | None = None,
        iterations: int | None = None,
        exact: bool = False,
        max_coherence: float | None = None,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.n_atoms, self.sparsity, self.iterations, self.exact = n_atoms, sparsity, iterations, exact
        self.max_error = max_error
        self.max_coherence, self.random_state, self.threads = max_coherence, random_state, threads

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        signals = validate_data(self, X, dtype=FLOATS)
        self._sums: RunningSums | None = None
        self.components_, self.errors_, _ = ksvd(
            signals,
            self.n_features_in_ if self.n_atoms is None else self.n_atoms,
            **self._limits(),
            iterations=self.iterations,
            seed=seed_of(self.random_state),
            exact=self.exact,
            max_coherence=self.max_coherence,
            threads=self.threads,
        )
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from one more batch, in memory that does not grow. The first is learned from as by `fit`."""
        if not hasattr(self, "components_"):
            return self.fit(X)
        signals, codes = self._signals(X), self.transform(X)
        if self._sums is None:
            self._sums = RunningSums(self.components_, float(np.mean(np.vecdot(signals, signals))))
        self._sums.learn_from(signals, codes, _MEMORY_PER_USE ** (codes.nnz / codes.shape[1]))
        self.components_ = self._sums.atoms.copy()
        if self.max_coherence is not None:
            rng = np.random.default_rng(seed_of(self.random_state))
            self.components_ = limit_coherence(self.components_, self.max_coherence, rng)
        return self

    def transform(self, X: ArrayLike) -> csr_array:
        return solve(self._signals(X), self.components_, **self._limits(), threads=self.threads)

    def _limits(self) -> dict[str, Any]:
        sparsity = self._sparsity() if self.max_error is None else self.sparsity
        return {"sparsity": sparsity, "max_error": self.max_error}


class SparseCoder(_Transformer):
    """Codes over fixed `atoms` with any solver. See `sparsekit.solve`.

    `atoms` are rows, or a built-in name. One without sizes, such as "dirac+dct", takes the signals' length.
    """

    def __init__(
        self,
        atoms: ArrayLike | str = "dirac+dct",
        *,
        solver: str = "omp",
        sparsity: int | None = None,
        max_error: float | None = None,
        penalty: float | None = None,
        group_size: int = 2,
        threads: int | None = None,
    ) -> None:
        self.atoms, self.solver, self.sparsity, self.max_error = atoms, solver, sparsity, max_error
        self.penalty, self.group_size, self.threads = penalty, group_size, threads

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        size = validate_data(self, X, dtype=FLOATS, ensure_min_features=2).shape[1]
        if isinstance(self.atoms, str):
            atoms = builtin_atoms(self.atoms if ":" in self.atoms else f"{self.atoms}:{size}")
        else:
            atoms = check_array(self.atoms, dtype=FLOATS)
        if atoms.shape[1] != size:
            raise SparsekitError(f"the atoms have {atoms.shape[1]} features and the signals {size}")
        self.components_ = atoms
        return self

    def transform(self, X: ArrayLike) -> csr_array:
        signals = self._signals(X)
        no_rule = (
            self.max_error is None and self.penalty is None and "sparsity" in find_solver(self.solver).stops
        )
        return solve(
            signals,
            self.components_,
            self.solver,
            sparsity=self._sparsity() if no_rule else self.sparsity,
            max_error=self.max_error,
            penalty=self.penalty,
            group_size=self.group_size,
            threads=self.threads,
        )
