"""The confidence intervals that several diagnostics share."""

import math

_Z_95 = 1.959963984540054


def wilson(share: float, rows: float, z: float = _Z_95) -> tuple[float, float]:
    """Wilson's interval for a share. `rows` may be an effective count, which SciPy's refuses."""
    middle = share + z * z / (2 * rows)
    margin = z * math.sqrt(share * (1 - share) / rows + z * z / (4 * rows * rows))
    widening = 1 + z * z / rows
    low = 0.0 if share == 0 else (middle - margin) / widening
    high = 1.0 if share == 1 else (middle + margin) / widening
    return max(0.0, low), min(1.0, high)
