"""One contract over the registry, and a test of each distinctive mechanism."""

from itertools import product

import numpy as np
import pytest
import torch
from rig import noise, one_each

import bearingdx
from bearingdx.datasets.windows import Windows
from bearingdx.models import backbones, bayesformer, blocks, cwms_gan, gadf_dscm, hmm, ip1dcnn, qnn_bilstm, registry
from bearingdx.models.base import Network, Shape
from bearingdx.models.fast_convnext import FastBlock
from bearingdx.models.registry import Architecture, Recipe, architecture, architectures
from bearingdx.physics.features import CURRENT
from bearingdx.predictor.verdicts import judge

CONVNEXT = architecture("phdn").backbone
EPOCHS = {"compact": 1, "phdn": 4, "cwt-convnext": 4, "cwt-vgg16": 4, "cwt-densenet201": 5}


def wave(*shape):
    return torch.from_numpy(noise(*shape)).float()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("arch", architectures())
def test_contract(arch, tmp_path):
    """Learns, saves, loads and exports, and gives a window the same answer every way."""
    path, epochs = tmp_path / "model.safetensors", EPOCHS.get(arch, 8)
    size = 96 if arch == "cwt-resnet18" else 32  # its frozen stages keep too little of a tiny image
    run = bearingdx.train(
        one_each(severity=4, seconds=1), arch, out=path, window=256, image_size=size, epochs=epochs, batch_size=16
    )
    assert run.test.accuracy > 0.85

    front_end = run.model.spec.front_end
    clear = Windows.cut(one_each(severity=4, seconds=0.5).examples, [], 256, 256).at_most(40).array
    windows = np.r_[clear, noise(24, 256)][np.random.default_rng(0).permutation(64)]
    loaded = bearingdx.load_model(path)
    together = loaded.predict_proba(windows[:8])
    assert (loaded.spec.front_end, loaded.labels) == (front_end, run.model.labels)
    assert together.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert run.model.predict_proba(windows[:8]) == pytest.approx(together, abs=1e-6)
    assert np.concatenate([loaded.predict_proba(w) for w in windows[:8]]) == pytest.approx(together, abs=2e-3)

    bearingdx.export(path, tmp_path / "model.onnx")
    exact, exported = bearingdx.load_model(path, float32=True), bearingdx.load_model(tmp_path / "model.onnx")
    assert exported.spec == exact.spec
    for count in (1, 3, 64):
        views = front_end.views(Windows.of(windows[:count], np.zeros(count)))
        ours, theirs = exact.backend(views), exported.backend(views)
        assert theirs[0] == pytest.approx(ours[0], abs=1e-3) and theirs[1] == pytest.approx(ours[1], abs=1e-3)
        for row in np.arange(count)[:, None]:
            verdicts = {judge(m.spec, s[0][row], s[1][row], 1).verdict for m, s in ((exact, ours), (exported, theirs))}
            assert len(verdicts) == 1


def test_convnext_is_timms_with_the_stem_and_two_stages_frozen():
    import timm
    from safetensors.torch import load_file

    weights = backbones.imagenet_weights(CONVNEXT, None)
    ours = backbones.Backbone(Shape(2, 256, CONVNEXT, True, weights)).eval()
    theirs = timm.create_model(CONVNEXT, num_classes=0).eval()
    theirs.load_state_dict(load_file(weights), strict=False)
    image = torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8)
    config = theirs.pretrained_cfg
    normalised = ((image / 255 - torch.tensor(config["mean"])) / torch.tensor(config["std"])).permute(0, 3, 1, 2)
    assert torch.allclose(ours(ours.frozen(image)), theirs(normalised), atol=1e-3)
    frozen = sum(p.numel() for part in (theirs.stem, theirs.stages[:2]) for p in part.parameters())
    assert sum(p.numel() for p in ours.parameters() if not p.requires_grad) == frozen


def test_the_fast_block_has_timms_gradients():
    from timm.models.convnext import ConvNeXtBlock

    block = ConvNeXtBlock(8, ls_init_value=0.5).double()
    x = torch.randn(3, 8, 9, 5, dtype=torch.double, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(layer(x).square().sum(), [x, *block.parameters()]) for layer in (FastBlock(block), block)
    )
    assert all(map(torch.allclose, ours, theirs, strict=True))


def test_cbam_gates_channels_and_then_time():
    x = wave(1, 16, 30)
    gate = (blocks.CBAM(16)(x) / x)[0]
    assert gate.min() > 0 and gate.max() < 1 and gate.std(dim=0).min() > 0 and gate.std(dim=1).min() > 0
    assert torch.linalg.matrix_rank(gate, rtol=1e-4) == 1


def test_each_branch_of_ip1dcnn_is_as_the_paper_lists_it():
    branches = ip1dcnn.IP1DCNN(Shape(3, 1200)).branches
    assert [branch[0][0].kernel_size for branch in branches] == [(64,), (7,)]
    for branch in branches:
        assert [type(layer) for layer in branch[3:]] == [blocks.OverTime, blocks.CBAM, blocks.GlobalMax]
        assert isinstance(branch[3].recurrent, torch.nn.GRU)


def test_bayesformer_samples_attention_and_averages():
    net, x, labels = bayesformer.Bayesformer(Shape(3, 256)).eval(), wave(2, 1, 256), torch.tensor([0, 1])
    members, divergences = zip(*(net.sample(net.tokens(x), draw) for draw in net.draws), strict=True)
    assert not torch.allclose(members[0], members[1]) and divergences[0] > 0
    assert torch.allclose(net(x).exp(), torch.stack(members).softmax(dim=2).mean(dim=0), atol=1e-6)
    torch.manual_seed(1)
    logits, _ = net.sample(net.tokens(x), torch.randn_like(net.draws[0]))
    torch.manual_seed(1)
    assert net.loss({"wave": x}, labels) > net.cross_entropy(logits, labels)


def every_path(chain, symbols):
    """Each sequence of states, with the probability that it is taken and emits the symbols."""
    for path in map(np.array, product(range(hmm.STATES), repeat=len(symbols))):
        yield (
            path,
            chain.start[path[0]] * chain.transition[path[:-1], path[1:]].prod() * chain.emission[path, symbols].prod(),
        )


def test_an_hmm_scores_the_likeliest_of_all_paths():
    net, x = hmm.HMM(Shape(2, 288)), wave(40, 1, 288)
    net.estimate(x, torch.arange(40) % 2)
    logs = net.log_start[1], net.log_transition[1], net.log_emission[:, 1].T
    chain = hmm.Chain(*(each.double().exp().numpy() for each in logs))
    likeliest = max(probability for _, probability in every_path(chain, net.symbols(x)[0].numpy()))
    assert float(net(x)[0, 1]) == pytest.approx(np.log(likeliest), abs=1e-3)


def test_baum_welch_counts_every_path_by_its_posterior():
    rng = np.random.default_rng(0)
    chain = hmm.Chain(rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(3), 3), rng.dirichlet(np.ones(hmm.SYMBOLS), 3))
    sequences = rng.integers(4, size=(6, 5))
    counts = hmm.Chain(*(np.full_like(each, hmm.PSEUDO_COUNT) for each in chain))
    for symbols in sequences:
        paths = list(every_path(chain, symbols))
        total = sum(probability for _, probability in paths)
        for path, probability in paths:
            counts.start[path[0]] += probability / total
            np.add.at(counts.transition, (path[:-1], path[1:]), probability / total)
            np.add.at(counts.emission, (path, symbols), probability / total)
    for ours, count in zip(hmm.baum_welch_step(chain, sequences), counts, strict=True):
        assert ours == pytest.approx(count / count.sum(axis=-1, keepdims=True))


def test_a_plugins_inherited_estimate_runs_and_its_evidence_needs_no_other_argument(manifest, monkeypatch):
    class Estimating(Network):
        def __init__(self, shape):
            super().__init__(shape)
            self.register_buffer("estimated", torch.zeros(()))

        def estimate(self, wave, labels):
            self.estimated += 1

    class Inheriting(Estimating):
        def __init__(self, shape):
            super().__init__(shape)
            self.head = torch.nn.Linear(len(CURRENT), shape.classes)

        def forward(self, wave, evidence):
            return self.head(evidence)

    entry = Architecture("mine", Inheriting, recipe=Recipe(epochs=5, learning_rate=0.05), evidence=True)
    monkeypatch.setitem(registry._REGISTRY, "mine", entry)
    run = bearingdx.train(manifest, "mine")
    assert run.model.scorer.network.estimated == 1 and run.test.accuracy > 0.9


def test_a_difference_field_is_the_sine_of_differences_in_angle():
    series = wave(64)
    angles = torch.acos(2 * (series - series.min()) / (series.max() - series.min()) - 1)
    assert torch.allclose(gadf_dscm.difference_field(series), torch.sin(angles[:, None] - angles), atol=0.021)


def test_self_calibration_widens_the_view_of_half_the_filters():
    x = wave(1, 1, 64, 64).requires_grad_()
    out = gadf_dscm.SelfCalibrated(1).eval()(x)
    calibrated, plain = (
        torch.autograd.grad(half[..., 16, 16].sum(), x, retain_graph=True)[0].count_nonzero()
        for half in out.chunk(2, 1)
    )
    assert plain <= 49 < 10 * 49 < calibrated


def test_the_gan_has_wavelet_kernels_and_two_opposed_losses():
    net = cwms_gan.CWMSGAN(Shape(3, 256))
    layer = net.generator.blocks[0]
    assert torch.fft.rfft(layer.kernels()[20, 0], 1000).abs().argmax() / 1000 == pytest.approx(
        float(layer.frequency[20].detach()), abs=0.01
    )
    losses = net.losses(wave(4, 1, 256), torch.tensor([0, 1, 2, 0]))
    for loss, side in zip(losses, ("discriminator", "generator"), strict=True):
        net.zero_grad()
        loss.backward()
        assert {name.split(".")[0] for name, p in net.named_parameters() if p.grad is not None} == {side}


@torch.no_grad()
def test_a_quadratic_neuron_is_of_exactly_the_second_degree():
    layer, x = qnn_bilstm.QuadraticConv(1, 2, 3, 1), wave(1, 1, 20)
    for parameter in layer.parameters():
        parameter.normal_()
    along = torch.stack([layer(gain * x) for gain in range(4)])
    assert along.diff(n=2, dim=0).abs().mean() > 0.5 and along.diff(n=3, dim=0).abs().max() < 1e-3
