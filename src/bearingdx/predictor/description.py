"""A model's spec as the JSON that its file holds, and the one place where older formats are converted."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from ..datasets.evidence import KNOWN_NAMES
from ..diagnosis.result import NO_FAULT
from ..errors import InputError
from ..physics.bearing import FAULTS
from ..physics.features import FORMAT_1
from .front_end import FrontEnd
from .fusion import Fusion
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
    fusion = Fusion(**fields["fusion"]) if fields["fusion"] else None
    spec = ModelSpec(**fields | {"front_end": front_end, "fusion": fusion})
    if unknown := sorted(set(spec.features) - KNOWN_NAMES):
        raise InputError(f"reads evidence that this release does not have ({unknown[0]}); upgrade bearingdx")
    if not _in_range(spec):
        raise ValueError("its settings are out of range")
    return spec


def weights_as_of_today(metadata: Mapping[str, str], arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A safetensors file's arrays, under the names that the modules have now."""
    fields = json.loads(metadata[KEY])
    if fields["format_version"] != 1:
        return arrays
    # Format 1 kept compact's rule for the evidence in every model, and tempered no answer on a new bearing.
    moved = {
        "network.physical.1.weight": "network.physical.weight",
        "faults_seen": "network.faults_seen",
        "known_within": "network.known_within",
    }
    converted = {name: array for name, array in arrays.items() if fields["arch"] != "compact" or name not in moved}
    converted.pop("faults_seen", None)
    if fields["arch"] == "compact" and fields["front_end"]["evidence"]:
        converted |= {new: arrays[old] for old, new in moved.items()}
    neutral = ("new_bearing_trust", "known_within", "familiarity.strictness")
    return converted | {name: np.ones((), np.float32) for name in neutral}


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held no meanings, and its evidence was one fixed list of numbers that went into the network."""
    front_end = dict(fields["front_end"])
    front_end["features"] = FORMAT_1 if front_end.pop("evidence") else ()
    return fields | {"meanings": decide_meanings(fields["labels"]), "front_end": front_end, "fusion": None}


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
        and (spec.fusion is None or spec.fusion.fits(len(spec.labels)))
    )
