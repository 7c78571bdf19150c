"""scikit-learn estimators."""

from sparsekit.estimators.coding import KSVD, SparseCoder
from sparsekit.estimators.net import SparseCodedNet

__all__ = ["KSVD", "SparseCodedNet", "SparseCoder"]
