"""scikit-learn's contract for estimators, without importing it: that takes over a second."""

from __future__ import annotations

from inspect import signature
from typing import Any, Self


class Estimator:
    """Base of the estimators. A constructor only stores its arguments, under their own names."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise ValueError(f"{self!r} has no parameter '{name}'. Use: {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = signature(type(self)).parameters
        shown = {name: repr(value) for name, value in self.get_params().items()}
        given = (f"{name}={x}" for name, x in shown.items() if x != repr(defaults[name].default))
        return f"{type(self).__name__}({', '.join(given)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()
