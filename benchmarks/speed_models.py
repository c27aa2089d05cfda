"""Training and running models."""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import timm
import torch
from common import alone, as_released, compared, data, duration, side_by_side
from speed_commands import run, seconds_and_peak
from speed_signals import plain_images
from torch import nn

import bearingdx
from bearingdx.datasets.splits import time_split
from bearingdx.dsp.images import scalogram_images
from bearingdx.dsp.segments import standardised
from bearingdx.models.phdn import ResNet1D, classifier
from bearingdx.physics.simulator import simulate
from bearingdx.predictor.devices import has_bfloat16
from bearingdx.training.api import cut_split, spec_for, train_split
from bearingdx.training.fitting import Settings

EPOCHS = 2
WITHOUT_BFLOAT16 = """
import torch
torch.cpu._is_avx512_bf16_supported = torch.cpu._is_amx_tile_supported = lambda: False
from bearingdx.cli import main
main()
"""


class PlainPHDN(nn.Module):
    """The same network, frozen alike, in eager float32."""

    def __init__(self):
        super().__init__()
        self.convnext = timm.create_model("convnext_tiny.fb_in1k", pretrained=True, num_classes=0)
        self.convnext.stem.requires_grad_(False)
        self.convnext.stages[:2].requires_grad_(False)
        self.resnet, self.head = ResNet1D(), classifier(768 + 512, 10)

    def forward(self, wave, image):
        return self.head(torch.cat([self.resnet(wave), self.convnext(image)], dim=1))


def plain_inputs(windows, images):
    mean, std = torch.tensor(timm.data.IMAGENET_DEFAULT_MEAN), torch.tensor(timm.data.IMAGENET_DEFAULT_STD)
    normalised = ((torch.from_numpy(images) / 255 - mean) / std).permute(0, 3, 1, 2).contiguous()
    return torch.from_numpy(windows)[:, None], normalised


def manifest():
    return data() / "cwru/ten_classes_0hp.csv"


def epoch(folder):
    dataset = bearingdx.load_dataset(manifest()).at_rate(12_000)
    settings, split = Settings("phdn", epochs=EPOCHS, as_in_paper=True), time_split(dataset.examples)
    steps = []
    began = time.perf_counter()
    ours = train_split(settings, split, dataset.labels, watcher=lambda _: steps.append(time.perf_counter()))

    batches = {}
    for name, windows in cut_split(spec_for(settings, split, dataset.labels), split, settings.recipe.stride).items():
        array = standardised(windows.array)
        tensors = torch.utils.data.TensorDataset(
            *plain_inputs(array, scalogram_images(array, 224)), torch.from_numpy(windows.labels)
        )
        batches[name] = torch.utils.data.DataLoader(tensors, 32, shuffle=name == "train")
    torch.manual_seed(0)
    net = PlainPHDN()
    optimizer = torch.optim.AdamW([p for p in net.parameters() if p.requires_grad], 1e-4, weight_decay=5e-5)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS * len(batches["train"]))

    @torch.no_grad()
    def errors(part):
        return sum(int((net.eval()(wave, image).argmax(1) != labels).sum()) for wave, image, labels in batches[part])

    seconds = []
    for _ in range(EPOCHS):
        start = time.perf_counter()
        for wave, image, labels in batches["train"]:
            nn.functional.cross_entropy(net.train()(wave, image), labels).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        errors("validation")
        seconds.append(time.perf_counter() - start)
    name = f"A PHDN epoch, 224 px, {ours.windows['train']} windows"
    yield compared(name, ours.epochs[-1].seconds, "eager float32, ready-made images", seconds[-1])
    yield alone("Before PHDN's first step, once: building it and filling the cache", steps[0] - began)
    result = f"of {ours.test.windows} windows wrong"
    yield (
        f"PHDN after {EPOCHS} epochs, time blocks",
        f"{ours.test.errors} {result}",
        "the same",
        f"{errors('test')} {result}",
        "",
    )


def model_file(arch):
    """Trained once for all runs of the benchmark, by the command with its defaults."""
    path = Path(f"build/{arch}.safetensors")
    if not path.exists():
        run("train", manifest(), "--arch", arch, "--out", path)
    return path


def latencies(work, pieces):
    seconds = []
    for piece in [pieces[0], *pieces]:
        began = time.perf_counter()
        work(piece)
        seconds.append(time.perf_counter() - began)
    return " and ".join(map(duration, np.percentile(seconds[1:], [50, 99])))


def live(folder):
    recording = bearingdx.read(data() / "cwru/210.mat", channel="DE", rate=12_000).cut(0, 120_000)
    run("export", model_file("compact"), "--out", folder / "compact.onnx")
    minute = bearingdx.Recording(np.tile(recording.samples, 6), 12_000)
    for name, path in (("PyTorch", model_file("compact")), ("ONNX Runtime", folder / "compact.onnx")):
        model = bearingdx.load_model(path)
        whole, streamed = side_by_side(
            partial(model.predict, minute), partial(bearingdx.Stream(12_000, model=model).feed, minute.samples)
        )
        yield alone(
            f"`compact` on {name}, a recording and a stream", f"{60 / whole:.0f} and {60 / streamed:.0f} × real time"
        )
        pieces = [minute.cut(start, start + 4096) for start in range(0, 700_000, 1000)]
        yield alone(f"`compact` on {name}, one window, median and 99th percentile", latencies(model.predict, pieces))
        (seconds,) = side_by_side(
            partial(run, "diagnose", data() / "cwru/210.mat", "--rate", 12_000, "--model", path), rounds=3
        )
        yield alone(f"Command `diagnose --model`, `compact` on {name}", seconds)

    model, net = bearingdx.load_model(model_file("phdn")), PlainPHDN().eval()
    length = model.spec.front_end.window
    draw = plain_images(length)

    @torch.no_grad()
    def plain(piece):
        windows = standardised(piece.samples[: len(piece) // length * length].reshape(-1, length))
        batches = np.array_split(windows, -(-len(windows) // 16))
        return torch.cat([net(*plain_inputs(x, draw(x))).softmax(1) for x in batches]).mean(0).argmax()

    part = recording.cut(0, 48_000)
    ours, theirs = side_by_side(partial(model.predict, part), partial(plain, part), rounds=3)
    yield compared("PHDN, 4 s of raw signal to a verdict", ours, "ssqueezepy, Pillow, eager float32", theirs)
    pieces = [recording.cut(start, start + length) for start in range(0, 100_000, 500)]
    name = "PHDN, one window, median and 99th percentile"
    yield name, latencies(model.predict, pieces), "the same", latencies(plain, pieces), ""


def phdn(folder):
    """The main job: the command with its defaults, from recordings to a tested model."""

    def trained(out, **how):
        seconds, peak = seconds_and_peak("train", manifest(), "--arch", "phdn", "--out", out, "--overwrite", **how)
        test = bearingdx.evaluate(bearingdx.load_model(out), manifest())
        return seconds, f"{duration(seconds)}, {peak}; {test.errors} of {test.windows} windows wrong"

    name = "Command `train --arch phdn`, CWRU's ten classes"
    ours, theirs = trained("build/phdn.safetensors"), trained(folder / "old.safetensors", env=as_released(folder))
    yield name, ours[1], "release 0.1.0", theirs[1], f"{theirs[0] / ours[0]:.2f}"
    if has_bfloat16(torch.device("cpu")):
        _, result = trained(folder / "float32.safetensors", program=(sys.executable, "-c", WITHOUT_BFLOAT16))
        yield alone("The same without bfloat16", result)


def training(folder):
    for arch in ("compact", "ip1dcnn"):
        seconds, peak = seconds_and_peak(
            "train", manifest(), "--arch", arch, "--out", f"build/{arch}.safetensors", "--overwrite"
        )
        yield alone(f"Command `train --arch {arch}`, CWRU's ten classes", f"{duration(seconds)}, {peak}")
    for arguments in (
        ("evaluate", model_file("compact"), manifest()),
        ("export", model_file("compact"), "--overwrite"),
    ):
        yield alone(f"Command `{arguments[0]}`, `compact`", seconds_and_peak(*arguments)[0])
    for labels, each in ((4, 5), (4, 50), (40, 5)):
        home = folder / f"{labels}-{each}"
        for number in range(labels * each):
            (home / str(number % labels)).mkdir(parents=True, exist_ok=True)
            samples = simulate("ball", rate=10_240, seconds=5, rpm=900 + 40 * (number % labels), seed=number).samples
            soundfile.write(home / f"{number % labels}/{number}.wav", samples, 10_240)
        seconds, peak = seconds_and_peak(
            "train", home, "--arch", "wdcnn", "--epochs", 2, "--out", f"{home}.safetensors"
        )
        yield alone(
            f"Command `train`, two epochs of `wdcnn`, {labels} labels × {each} files", f"{duration(seconds)}, {peak}"
        )
