"""Small dense linear algebra in a fixed order of operations."""

import numpy as np

from samecluster.arrays import Floats
from samecluster.exact.compiled import compiled, frozen


def total(values: Floats, axis: int = 0) -> Floats:
    """Sum from first to last. `np.sum` is free to pair terms differently in each build."""
    return np.asarray(np.add.accumulate(values, axis=axis).take(-1, axis=axis))


def dot(left: Floats, right: Floats) -> float:
    return float(np.add.accumulate((left * right).ravel())[-1])


def mean(values: Floats, axis: int = 0) -> Floats:
    return np.asarray(total(values, axis) / values.shape[axis])


@compiled
def _multiply(left: Floats, right: Floats, out: Floats) -> None:
    inner, width = right.shape
    whole = inner - inner % 4
    for i in range(left.shape[0]):
        for t in range(0, whole, 4):
            a, b, c, d = left[i, t], left[i, t + 1], left[i, t + 2], left[i, t + 3]
            for j in range(width):
                first = a * right[t, j] + b * right[t + 1, j]
                out[i, j] += first + (c * right[t + 2, j] + d * right[t + 3, j])
        for t in range(whole, inner):
            a = left[i, t]
            for j in range(width):
                out[i, j] += a * right[t, j]


def matmul(left: Floats, right: Floats) -> Floats:
    """Matrix product. A row of the result depends on that row of `left` alone."""
    out = np.zeros((left.shape[0], right.shape[1]))
    _multiply(frozen(left), frozen(right), out)
    return out


@compiled
def _eliminate(matrix: Floats, lower: Floats) -> None:
    for i in range(len(matrix)):
        for row in range(i, len(matrix)):
            rest = matrix[row, i]
            for done in range(i):
                rest -= lower[row, done] * lower[i, done]
            lower[row, i] = rest
        least = max(1e-12 * matrix[i, i], 1e-300)
        if not lower[i, i] > least:
            lower[i:, i] = 0.0
            lower[i, i] = least
        root = np.sqrt(lower[i, i])
        for row in range(i, len(matrix)):
            lower[row, i] /= root


def cholesky(matrix: Floats) -> Floats:
    """Lower-triangular L with L·Lᵀ = `matrix`. A pivot that is not positive becomes tiny."""
    _eliminate(frozen(matrix), lower := np.zeros(matrix.shape))
    return lower


@compiled
def _substitute(lower: Floats, solution: Floats) -> None:
    for i in range(len(lower)):
        for c in range(solution.shape[1]):
            for done in range(i):
                solution[i, c] -= lower[i, done] * solution[done, c]
            solution[i, c] /= lower[i, i]


def solve_lower(lower: Floats, right: Floats) -> Floats:
    """The matrix X with `lower`·X = `right`."""
    _substitute(frozen(lower), solution := right.copy())
    return solution


def matrix_root(matrix: Floats, steps: int) -> Floats:
    """Square root of a positive semi-definite matrix, by Newton–Schulz iteration.

    Eigenvalues above about 4^(4 − steps) of the largest converge; smaller ones come out too small.
    """
    norm = float(total(np.abs(matrix)).max()) or 1.0
    identity = np.eye(len(matrix))
    root, inverse_root = matrix / norm, identity
    for step in range(steps):
        # Overshooting in the early steps lifts small eigenvalues faster.
        boost = 2.25 if step < steps - 4 else 1.0
        factor = np.sqrt(boost) * (1.5 * identity - 0.5 * boost * matmul(inverse_root, root))
        root, inverse_root = matmul(root, factor), matmul(factor, inverse_root)
    return np.asarray((root + root.T) * (0.5 * np.sqrt(norm)))


def orthonormal_rows(vectors: Floats) -> Floats:
    """Gram–Schmidt. A row that depends on the earlier ones becomes zero."""
    rows = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-300)
    for i, row in enumerate(rows):
        length = np.sqrt(dot(row, row))
        row *= 1 / length if length > 1e-11 else 0.0
        later = rows[i + 1 :]
        later -= total(later * row, axis=1)[:, None] * row
    return np.asarray(rows)
