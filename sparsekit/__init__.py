"""Sparse decomposition of audio.

Signals and atoms are rows, so `signals ≈ codes @ atoms`. Audio is (samples,) or (samples, channels).
"""

from importlib import import_module

__version__ = "0.2.0"

# Each name is imported on first use, since the command line pays for every import once per file.
_HOMES = {
    "SparsekitError": "errors",
    "Dictionary": "models.dictionary",
    "mp": "api.solvers",
    "omp": "api.solvers",
    "lasso": "api.solvers",
    "solve": "api.solvers",
    "ksvd": "api.learning",
    "learn_dict": "api.learning",
    "load_dictionary": "api.learning",
    "save_dictionary": "api.learning",
    "learn_atoms": "api.learning",
    "learn_deep_coder": "api.learning",
    "save_deep_coder": "api.learning",
    "Code": "models.code",
    "save_code": "api.coding",
    "load_code": "api.coding",
    "encode": "api.coding",
    "decode": "api.coding",
    "clean": "api.cleaning",
    "denoise": "api.denoising",
    "separate": "api.separation",
    "coherence": "api.coherence",
    "restore": "api.restoration",
    "impute": "api.restoration",
    "recover": "api.restoration",
    "detect": "api.detection",
    "learn_classes": "api.classification",
    "classify": "api.classification",
    "save_classifier": "api.classification",
    "load_classifier": "api.classification",
    "learn_words": "api.recognition",
    "transcribe": "api.recognition",
    "save_recogniser": "api.recognition",
    "load_recogniser": "api.recognition",
    "compare": "api.comparison",
    "KSVD": "estimators",
    "SparseCoder": "estimators",
    "SparseCodedNet": "estimators",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sparsekit' has no attribute {name!r}")
    return getattr(import_module(f"sparsekit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
