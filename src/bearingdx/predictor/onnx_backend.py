"""Running an exported model on ONNX Runtime, without PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np

from ..dsp.threads import cores
from ..errors import require_extra
from .model import Model
from .storage import parse_description


def open_session(content: bytes) -> Any:
    """From bytes, so that the file cannot point the runtime at other files."""
    require_extra("onnx", "onnxruntime")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the front end needs the cores
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


class OnnxBackend:
    def __init__(self, session: Any) -> None:
        self.session = session

    def __call__(self, views: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        probabilities, unfamiliarity = self.session.run(
            None, {name: np.ascontiguousarray(v) for name, v in views.items()}
        )
        return probabilities, unfamiliarity


def load_onnx(path: Path) -> Model:
    session = open_session(path.read_bytes())
    return Model(parse_description(session.get_modelmeta().custom_metadata_map), OnnxBackend(session))
