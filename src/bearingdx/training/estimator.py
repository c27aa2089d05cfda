"""Any architecture as a scikit-learn classifier over windows."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..datasets.windows import Windows
from ..errors import InputError
from ..models.registry import DEFAULT
from .fitting import Settings, fit_model

_VALIDATION_SHARE = 0.15


class BearingClassifier(ClassifierMixin, BaseEstimator):
    """Fits on windows shaped (windows, samples); the last 15 % of each class's rows validate.

    Splitting is the caller's job here: give `cross_val_score` groups, so that windows of one recording
    stay together. The fitted `model_` can be saved, and then takes `rate` for the windows' rate.

    Parameters
    ----------
    arch
        A name from `bearingdx list archs`.
    rate
        The windows' sample rate in Hz.
    epochs, batch_size, denoise
        None takes the architecture's own.
    image_size, pretrained
        For a scalogram network: its images' side in pixels, and whether it starts from ImageNet weights.
    random_state
        The seed.
    """

    def __init__(
        self,
        arch: str = DEFAULT,
        *,
        rate: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        image_size: int = 224,
        denoise: bool | None = None,
        pretrained: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.arch = arch
        self.rate = rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.image_size = image_size
        self.denoise = denoise
        self.pretrained = pretrained
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        windows, y = validate_data(self, X, y, dtype=[np.float64, np.float32], ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2 or np.bincount(codes).min() < 2:
            raise InputError("fitting needs more than one class, with two or more windows each")
        options: dict[str, Any] = self.get_params()
        rate, seed = options.pop("rate"), options.pop("random_state")
        settings = Settings(
            **options,
            window=windows.shape[1],
            seed=int(np.random.default_rng().integers(1 << 31)) if seed is None else seed,
        )
        held = np.zeros(len(codes), bool)
        for code in range(len(self.classes_)):
            rows = np.flatnonzero(codes == code)
            held[rows[-max(1, round(_VALIDATION_SHARE * len(rows))) :]] = True
        # Windows alone need no rate; without one, 1 Hz makes the model refuse to pass for any real rate.
        spec = settings.spec([str(label) for label in self.classes_], rate or 1.0, windows.shape[1])
        labelled = Windows.of(windows, codes)
        self.model_, self.history_ = fit_model(settings, spec, labelled[~held], labelled[held])
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        probabilities = self.model_.predict_proba(validate_data(self, X, reset=False)).astype(np.float64)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
