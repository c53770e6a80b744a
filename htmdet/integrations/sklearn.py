"""The detector as a scikit-learn outlier detector, for rows that are in time order."""

import hashlib
import numbers
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from htmdet.check.table import index_timestamps
from htmdet.check.timestamps import check_timestamps
from htmdet.errors import ConfigError, InputError, import_extra
from htmdet.models.detector import Detector
from htmdet.models.multi.detector import MultiDetector

if TYPE_CHECKING:
    from sklearn import base
    from sklearn.utils import validation
else:
    base = import_extra("sklearn.base", "sklearn")
    validation = import_extra("sklearn.utils.validation", "sklearn")

CHECKS_OF_UNORDERED_ROWS = {
    "check_methods_sample_order_invariance": "a row is judged by the rows before it",
    "check_methods_subset_invariance": "a row is judged by the rows before it",
}
"""The estimator checks that do not apply, as `check_estimator` takes them in `expected_failed_checks`."""
_RULES = ("sensitivity", "direction", "min_change", "min_duration")
_LEAST_MARGIN = 1e-9  # so that a score exactly at the threshold is an outlier


class HTMOutlierDetector(base.OutlierMixin, base.BaseEstimator):
    """`fit` learns a history. The other methods judge rows that follow it, and learn nothing.

    Given the history itself, they return what each row got as it arrived, before it was learnt.
    One column makes a `Detector`, and several make a `MultiDetector`. Timestamps come from a DataFrame's
    column of datetimes, or else from its index. NaN is a missing value.

    Parameters
    ----------
    preset, sensitivity, direction, min_change, min_duration, timezone, seed
        As for `htmdet.Detector`. None leaves the preset's own setting.
    contamination : "auto" or float in (0, 0.5]
        With "auto", outliers are the rows that would alarm, and a healthy history has none. A number sets
        the threshold so that this share of the history is above it, and takes the place of the rules.
    settings : dict, optional
        Any other keywords of `htmdet.Detector`, such as `value_range`.

    Attributes
    ----------
    model_ : Detector or MultiDetector
        As it stood at the end of the history.
    offset_ : float
        The alarm threshold, negated. `decision_function` is `score_samples` less this.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        sensitivity: str | float | None = None,
        direction: str | None = None,
        min_change: str | float | None = None,
        min_duration: str | int | None = None,
        timezone: str | None = None,
        contamination: str | float = "auto",
        seed: int = 0,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.preset = preset
        self.sensitivity = sensitivity
        self.direction = direction
        self.min_change = min_change
        self.min_duration = min_duration
        self.timezone = timezone
        self.contamination = contamination
        self.seed = seed
        self.settings = settings

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the history, starting afresh. `y` is ignored."""
        given = {name: value for name, value in self.get_params().items() if value is not None}
        settings = {**given.pop("settings", {}), **given}
        share = _check_contamination(settings.pop("contamination", None), settings)
        values, timestamps = self._read(X, fitting=True)
        model: Detector | MultiDetector = (
            Detector(**settings) if values.ndim == 1 else MultiDetector(range(values.shape[1]), **settings)
        )
        found = model.run(values, timestamps)
        self.model_, self.timed_, self._by_rules = model, timestamps is not None, share is None
        threshold = found["threshold"].iloc[-1] if share is None else found["score"].quantile(1 - share)
        self.offset_ = -float(threshold)
        self._history = _fingerprint(values, timestamps), self._margins(found)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """-1 for a row that is in an incident and scores at least the threshold, and 1 for any other."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def decision_function(self, X: Any) -> np.ndarray:
        """The threshold less the score. It is negative for outliers alone: other rows get at least 0."""
        validation.check_is_fitted(self)
        values, timestamps = self._read(X, fitting=False)
        if (timestamps is not None) != self.timed_:
            raise InputError("give timestamps with both the history and the later rows, or with neither")
        fingerprint, margins = self._history
        if len(values) == len(margins) and _fingerprint(values, timestamps) == fingerprint:
            return margins.copy()
        # Even without learning, rows move a stream on. A copy lets every call start where the history ended.
        return self._margins(self.model_.copy().run(values, timestamps, learn=False))

    def score_samples(self, X: Any) -> np.ndarray:
        """Lower is more unusual: the detector's score, negated."""
        return self.decision_function(X) + self.offset_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: Any, fitting: bool) -> tuple[np.ndarray, Any]:
        timestamps = None
        if isinstance(X, pd.Series):
            X = X.to_frame()
        if isinstance(X, pd.DataFrame):
            dated = [name for name, kind in X.dtypes.items() if kind.kind == "M"]
            if len(dated) > 1:
                raise InputError(f"there are {len(dated)} columns of times, {dated}: keep one")
            timestamps = X[dated[0]] if dated else index_timestamps(X.index)
            X = X.drop(columns=dated)
        values = validation.validate_data(self, X, reset=fitting, dtype=float, ensure_all_finite="allow-nan")
        return values[:, 0] if values.shape[1] == 1 else values, timestamps

    def _margins(self, found: pd.DataFrame) -> np.ndarray:
        if not self._by_rules:
            return -self.offset_ - found["score"].to_numpy()
        margins = (found["threshold"] - found["score"]).to_numpy()
        outlier = found["incident"].to_numpy() & (margins <= 0)
        return np.where(outlier, np.minimum(margins, -_LEAST_MARGIN), np.fmax(margins, 0))


def _check_contamination(share: Any, settings: dict[str, Any]) -> float | None:
    if share == "auto":
        return None
    if not (isinstance(share, numbers.Real) and 0 < float(share) <= 0.5):
        raise ConfigError(f"contamination must be 'auto', or above 0 and at most 0.5, not {share!r}")
    if rules := [name for name in _RULES if name in settings]:
        raise ConfigError(f"contamination takes the place of {rules[0]}: give only one of them")
    return float(share)


def _fingerprint(values: np.ndarray, timestamps: Any) -> bytes:
    return hashlib.sha256(
        values.tobytes() + check_timestamps(timestamps, len(values)).instant.tobytes()
    ).digest()
