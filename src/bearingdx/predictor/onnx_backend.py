"""Running an exported model on ONNX Runtime, without PyTorch."""

import base64
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..dsp.threads import cores
from ..errors import require_extra

# Set before the runtime loads: by the time that its API can be asked, it has written a device ID and sent an event.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def open_session(content: bytes) -> Any:
    """From bytes, so that the file cannot point the runtime at other files."""
    require_extra("onnx", "onnxruntime")
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows' own tracing, which ignores the variable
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


def seen_as_metadata(seen: np.ndarray) -> dict[str, str]:
    return {"seen": json.dumps(base64.b64encode(seen.astype("<i8").tobytes()).decode())}


def seen_from_metadata(metadata: Mapping[str, str]) -> np.ndarray:
    """The landmark codes of the training signal. Exports of format 1 hold none."""
    return np.frombuffer(base64.b64decode(json.loads(metadata.get("seen", '""'))), "<i8")
