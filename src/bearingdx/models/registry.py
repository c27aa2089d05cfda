"""Every architecture, with the front end and the training recipe that it needs."""

import hashlib
import inspect
import os
import sys
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UsageError, first_line

if TYPE_CHECKING:
    from .base import Network


@dataclass(frozen=True)
class Recipe:
    """How to train: AdamW with a cosine schedule, keeping the epoch with the lowest validation loss."""

    epochs: int = 30
    batch_size: int = 32
    learning_rate: float = 2e-3
    weight_decay: float = 1e-4
    warmup: float = 0.05  # share of all steps
    patience: int | None = 8  # epochs without a better validation loss; None runs the whole schedule
    cooldown: int = 0  # epochs that follow convergence, over which the learning rate falls to zero
    stride: float = 0.25  # between training windows, in windows
    steps: int | None = None  # batches in an epoch, however much data there is; None is one pass
    noise_db: float | None = None  # the lowest SNR that the network's `augment` trains with
    reduced_precision: bool = False  # pays only for large matrix products
    most_windows: int | None = None  # in an epoch; of more, each epoch draws this many
    new_layer_gain: float = 1.0  # of the learning rate, for the layers outside a pretrained backbone
    good_enough: float | None = None  # a validation accuracy at which the cooldown starts at once
    strip_epochs: int = 0  # up to this many, though never the last, see only a strip of each image's time axis


@dataclass(frozen=True)
class Architecture:
    """A network and what it needs.

    Parameters
    ----------
    name, summary
        What `--arch` takes, and the line that `list archs` shows.
    network
        A `Network` subclass, or 'module:Class' in this package.
    window, shortest_window
        The default length in samples, or None to choose it by Pearson correlation; and the least that works.
    recipe, paper_recipe
        How to train, and how `reproduce` does where the paper's way is another.
    denoise
        Whether windows go through variational mode decomposition first.
    backbone
        The name of timm weights. The network then also takes a scalogram image.
    evidence
        Whether the network itself takes the physical fault evidence.
    fused
        Whether the evidence joins the network's answer afterwards, and stands alone on other machines.
    """

    name: str
    network: "type[Network] | str"  # noqa: UP037 (unquoted, it would break inspect.signature)
    summary: str = ""
    window: int | None = 1024
    shortest_window: int = 256
    recipe: Recipe = field(default_factory=Recipe)
    denoise: bool = False
    backbone: str | None = None
    evidence: bool = False
    paper_recipe: Recipe | None = None
    fused: bool = False

    def network_class(self) -> "type[Network]":  # noqa: UP037
        if not isinstance(self.network, str):
            return self.network
        module, _, name = self.network.partition(":")
        return getattr(import_module(f".{module}", __package__), name)

    def fingerprint(self) -> str:
        """Changes when the entry does, or the source of the network or of the modules that it draws on."""
        network = self.network_class()
        home = sys.modules[network.__module__]
        modules = {home} | {inspect.getmodule(value) for value in vars(home).values()}
        folder = Path(str(home.__file__)).parent
        files = sorted(Path(f) for m in modules if (f := getattr(m, "__file__", None)) and Path(f).parent == folder)
        entry = repr(replace(self, network=network.__name__, summary="")).encode()
        return hashlib.sha256(entry + b"".join(f.read_bytes() for f in files if f != Path(__file__))).hexdigest()


_PHDN = Recipe(50, 32, 1e-4, 5e-5, warmup=0, cooldown=2, stride=0.5, reduced_precision=True)
# The paper's rate suits the pretrained layers, and holds back the others. Small batches need less memory.
# A run that has not converged on strips within six epochs goes on with whole images.
_PHDN_SOONER = replace(_PHDN, batch_size=16, most_windows=1024, new_layer_gain=5, good_enough=0.98, strip_epochs=6)
_COMPACT = Recipe(12, 64, 6e-3, 1e-2, warmup=0.15, patience=None, stride=1 / 16, steps=80, noise_db=-14)
_CONVNEXT = "convnext_tiny.fb_in1k"


def _phdn_paper(name: str, network: str, summary: str, backbone: str | None = None) -> Architecture:
    recipe = _PHDN_SOONER if backbone == _CONVNEXT else _PHDN
    return Architecture(name, f"phdn:{network}", summary, None, 64, recipe, backbone=backbone, paper_recipe=_PHDN)


def _bai_et_al(name: str, network: str, summary: str, *, denoise: bool = False) -> Architecture:
    return Architecture(name, network, summary, 1200, denoise=denoise)


BUILT_IN = [
    Architecture(
        "compact",
        "compact:Compact",
        "Ours, the default: spectrum, waveform and fault evidence",
        4096,
        recipe=_COMPACT,
        fused=True,
    ),
    _phdn_paper("phdn", "PHDN", "ConvNeXt-T on Morse scalograms beside a 1D-ResNet", _CONVNEXT),
    _phdn_paper("resnet1d", "WaveBranch", "PHDN's 1D-ResNet alone"),
    _phdn_paper("cwt-convnext", "ImageBranch", "PHDN's ConvNeXt-T alone", _CONVNEXT),
    _phdn_paper("cwt-vgg16", "ImageBranch", "VGG16 on Morse scalograms", "vgg16.tv_in1k"),
    _phdn_paper("cwt-densenet201", "ImageBranch", "DenseNet201 on Morse scalograms", "densenet201.tv_in1k"),
    _phdn_paper("cwt-resnet18", "ImageBranch", "ResNet18 on Morse scalograms", "resnet18.tv_in1k"),
    _bai_et_al("ip1dcnn", "ip1dcnn:IP1DCNN", "Two CNN branches with GRU and CBAM, after VMD denoising", denoise=True),
    _bai_et_al("ip1dcnn-lite", "ip1dcnn:Lite", "The smaller network of Bai et al., section 3.2.2"),
    _bai_et_al("p1dcnn", "ip1dcnn:Branches", "Both CNN branches, without GRU or attention"),
    _bai_et_al("cnn-large", "ip1dcnn:LargeKernel", "The large-kernel branch alone"),
    _bai_et_al("cnn-small", "ip1dcnn:SmallKernel", "The small-kernel branch alone"),
    _bai_et_al("cnn-gru", "ip1dcnn:CNNGRU", "One CNN branch and a GRU"),
    Architecture("wdcnn", "wdcnn:WDCNN", "The field's usual baseline: a CNN with a wide first kernel", 2048),
    _bai_et_al("bayesformer", "bayesformer:Bayesformer", "A Transformer with sampled attention weights"),
    _bai_et_al("hmm", "hmm:HMM", "One three-state discrete hidden Markov model for each class"),
    _bai_et_al("gadf-dscm", "gadf_dscm:GADFDSCM", "Self-calibrated convolutions on Gramian angular difference fields"),
    _bai_et_al("cwms-gan", "cwms_gan:CWMSGAN", "A classifying discriminator trained against a wavelet generator"),
    _bai_et_al("qnn-bilstm", "qnn_bilstm:QNNBiLSTM", "Quadratic neurons, then a bidirectional LSTM"),
]
_REGISTRY = {architecture.name: architecture for architecture in BUILT_IN}
DEFAULT = "compact"
PLUGIN_PREFIX = "bearingdx_plugin_"


def register_architecture(architecture: Architecture) -> None:
    """Add an architecture to every command. Call it from a file that BEARINGDX_PLUGINS names."""
    if any(architecture.name == built_in.name for built_in in BUILT_IN):
        raise UsageError(f"{architecture.name!r} is a built-in architecture; choose another name")
    _REGISTRY[architecture.name] = architecture


def architectures() -> dict[str, Architecture]:
    for path in filter(None, os.environ.get("BEARINGDX_PLUGINS", "").split(os.pathsep)):
        _load_plugin(Path(path).absolute())
    return dict(_REGISTRY)


def architecture(name: str) -> Architecture:
    known = architectures()
    if name not in known:
        raise UsageError(
            f"unknown architecture {name!r}; choose one of {', '.join(known)}, "
            "or name the file that registers it in BEARINGDX_PLUGINS"
        )
    return known[name]


@cache
def _load_plugin(path: Path) -> None:
    spec = util.spec_from_file_location(PLUGIN_PREFIX + path.stem, path)
    if spec is None or spec.loader is None:
        raise UsageError(f"{path}: BEARINGDX_PLUGINS must name .py files")
    sys.modules[spec.name] = module = util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise UsageError(f"{path}: this plugin failed ({first_line(error)}); run it with python to see why") from error
