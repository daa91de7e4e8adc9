"""The array type of the package, and operations on batches of vectors."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]


def normalize_vectors(vectors: FloatArray) -> FloatArray:
    """Scale vectors of shape (..., D) to unit length."""
    normalized: FloatArray = vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    return normalized


def compute_outer_products(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the outer product of each pair of rows: (N, A) and (N, B) give (N, A, B)."""
    return first[:, :, None] * second[:, None, :]
