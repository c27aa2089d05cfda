"""A model's spec as the JSON that its file holds, and the one place where older formats are converted."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..diagnosis.result import NO_FAULT
from ..errors import InputError
from ..physics.bearing import FAULTS
from ..physics.features import FORMAT_1, NAMES
from .front_end import FrontEnd
from .meanings import decide_meanings
from .spec import LARGEST_IMAGE, LONGEST_WINDOW, MOST_LABELS, ModelSpec

FORMAT_VERSION = 2
KEY = "bearingdx"


def spec_as_json(spec: ModelSpec) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **asdict(spec)})


def spec_from_metadata(metadata: Mapping[str, str] | None) -> ModelSpec:
    """The spec in a safetensors or ONNX file's metadata, of this format or any earlier one."""
    if not metadata or KEY not in metadata:
        raise InputError("is not a bearingdx model; make one with bearingdx train")
    fields = json.loads(metadata[KEY])
    version = fields.pop("format_version")
    if version == 1:
        fields = _from_format_1(fields)
    elif version != FORMAT_VERSION:
        raise InputError(
            f"has format version {version}, and this release reads 1 to {FORMAT_VERSION}; upgrade bearingdx"
        )
    front_end = FrontEnd(**fields["front_end"] | {"features": tuple(fields["front_end"]["features"])})
    spec = ModelSpec(**fields | {"front_end": front_end})
    if unknown := sorted(set(front_end.features) - NAMES):
        raise InputError(f"reads evidence that this release does not have ({unknown[0]}); upgrade bearingdx")
    if not _in_range(spec):
        raise ValueError("its settings are out of range")
    return spec


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held no meanings, and its evidence was one fixed list of numbers."""
    front_end = fields["front_end"]
    return fields | {
        "meanings": decide_meanings(fields["labels"]),
        "front_end": front_end | {"features": FORMAT_1 if front_end["evidence"] else ()},
    }


def _in_range(spec: ModelSpec) -> bool:
    front_end = spec.front_end
    return (
        all(isinstance(label, str) for label in spec.labels)
        and 2 <= len(set(spec.labels)) == len(spec.labels) <= MOST_LABELS
        and set(spec.meanings) == set(spec.labels)
        and set(spec.meanings.values()) <= {None, NO_FAULT, *FAULTS}
        and isinstance(front_end.window, int)
        and 0 < front_end.window <= LONGEST_WINDOW
        and 0 <= (front_end.image_size or 0) <= LARGEST_IMAGE
        and 1 <= front_end.rate <= 1e8
        and math.isfinite(spec.threshold)
    )
