"""The detector as a scikit-learn outlier detector, for rows that are in time order."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from htmdet.check.table import index_timestamps
from htmdet.errors import InputError, import_extra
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
    "check_outliers_fit_predict": "it expects the same outliers twice in a shuffled cloud of points",
    "check_outliers_train": "it expects outliers in a shuffled cloud of points, which as a stream is noise",
}
"""The estimator checks that do not apply, as `check_estimator` takes them in `expected_failed_checks`."""
_LEAST_MARGIN = 1e-9  # so that a score exactly at the threshold is an outlier


class HTMOutlierDetector(base.OutlierMixin, base.BaseEstimator):
    """`fit` learns a history. The other methods judge rows that follow it, and learn nothing.

    One column makes a `Detector`, and several make a `MultiDetector`. Timestamps come from a DataFrame's
    column of datetimes, or else from its index. NaN is a missing value.

    Parameters
    ----------
    preset, sensitivity, direction, min_change, min_duration, timezone, seed
        As for `htmdet.Detector`. None leaves the preset's own setting.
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
        seed: int = 0,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.preset = preset
        self.sensitivity = sensitivity
        self.direction = direction
        self.min_change = min_change
        self.min_duration = min_duration
        self.timezone = timezone
        self.seed = seed
        self.settings = settings

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the history, starting afresh. `y` is ignored."""
        self.fit_predict(X)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Learn the history, and return the verdict that each row got before it was learnt."""
        values, timestamps = self._read(X, fitting=True)
        given = {name: value for name, value in self.get_params().items() if value is not None}
        settings = {**given.pop("settings", {}), **given}
        model: Detector | MultiDetector = (
            Detector(**settings) if values.ndim == 1 else MultiDetector(range(values.shape[1]), **settings)
        )
        found = model.run(values, timestamps)
        self.model_, self.timed_ = model, timestamps is not None
        self.offset_ = -float(found["threshold"].iloc[-1])
        return _verdicts(_margins(found))

    def predict(self, X: Any) -> np.ndarray:
        """-1 for a row that is in an incident and scores at least the threshold, and 1 for any other."""
        return _verdicts(self.decision_function(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """The threshold less the score. It is negative for outliers alone: other rows get at least 0."""
        validation.check_is_fitted(self)
        values, timestamps = self._read(X, fitting=False)
        if (timestamps is not None) != self.timed_:
            raise InputError("give timestamps with both the history and the later rows, or with neither")
        # Even without learning, rows move a stream on. A copy lets every call start where the history ended.
        return _margins(self.model_.copy().run(values, timestamps, learn=False))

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


def _margins(found: pd.DataFrame) -> np.ndarray:
    margins = (found["threshold"] - found["score"]).to_numpy()
    outlier = found["incident"].to_numpy() & (margins <= 0)
    return np.where(outlier, np.minimum(margins, -_LEAST_MARGIN), np.fmax(margins, 0))


def _verdicts(margins: np.ndarray) -> np.ndarray:
    return np.where(margins < 0, -1, 1)
