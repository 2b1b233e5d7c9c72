"""Round numbers, for scale bars and steps."""

import math


def round_below(value: float, digits: tuple[int, ...] = (1, 2, 5)) -> float:
    """The largest of `digits` times a power of ten that is at most `value`."""
    power = 10.0 ** math.floor(math.log10(value) + 1e-9)
    return power * max(digit for digit in digits if digit * power <= value * (1 + 1e-8))
