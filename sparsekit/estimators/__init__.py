"""scikit-learn estimators."""

from sparsekit.estimators.coding import KSVD, SparseCoder

__all__ = ["KSVD", "SparseCoder"]
