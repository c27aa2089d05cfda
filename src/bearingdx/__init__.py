"""Find faults in rolling bearings from vibration recordings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that the command line starts fast and PyTorch loads only when needed.
_HOMES = {
    "Architecture": "models.registry",
    "Bearing": "physics.bearing",
    "BearingClassifier": "training.estimator",
    "BearingdxError": "errors",
    "Diagnosis": "diagnosis.result",
    "Facts": "facts",
    "Recipe": "models.registry",
    "Recording": "recording",
    "Stream": "diagnosis.stream",
    "adapt": "training.adaptation",
    "diagnose": "diagnosis.single",
    "evaluate": "training.evaluation",
    "export": "predictor.onnx_export",
    "load_dataset": "datasets.sources",
    "load_model": "predictor.storage",
    "morse_cwt": "dsp.morse",
    "read": "io",
    "read_all": "io",
    "register_architecture": "models.registry",
    "train": "training.api",
    "trend": "diagnosis.history",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from .datasets.sources import load_dataset as load_dataset
    from .diagnosis.history import trend as trend
    from .diagnosis.result import Diagnosis as Diagnosis
    from .diagnosis.single import diagnose as diagnose
    from .diagnosis.stream import Stream as Stream
    from .dsp.morse import morse_cwt as morse_cwt
    from .errors import BearingdxError as BearingdxError
    from .facts import Facts as Facts
    from .io import read as read
    from .io import read_all as read_all
    from .models.registry import Architecture as Architecture
    from .models.registry import Recipe as Recipe
    from .models.registry import register_architecture as register_architecture
    from .physics.bearing import Bearing as Bearing
    from .predictor.onnx_export import export as export
    from .predictor.storage import load_model as load_model
    from .recording import Recording as Recording
    from .training.adaptation import adapt as adapt
    from .training.api import train as train
    from .training.estimator import BearingClassifier as BearingClassifier
    from .training.evaluation import evaluate as evaluate


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
