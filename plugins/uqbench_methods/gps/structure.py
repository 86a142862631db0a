"""Choosing a kernel's form by the evidence: its shape, then main effects, then folds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

import torch
from torch import Tensor

from uqbench_methods.gps.evidence import Learned, learn, loss
from uqbench_methods.gps.kernel import Kernel, Prior
from uqbench_methods.gps.latent import Observations, level_and_weights, root_of

MOST_FOLDS = 3
STEPS = 40
# In nats of evidence, on top of what the prior charges for the new parameters:
EFFECTS_GAIN, FOLD_GAIN = 2, 3
PROMISING = 1.5  # a jump that gains less with all else held is not tried
EVEN_ODDS = 20  # folds that gain this much get half of the blend
PARALLEL = 0.93  # the cosine past which two directions count as one
_LOSS = attrgetter("loss")


def plain_kernel(shapes: Sequence[str], prior: Prior, data: Observations) -> Kernel:
    """With the most probable of the shapes."""
    start = Kernel.start(shapes[0], prior, data.x)
    # The likelihood has a false summit where all is noise; a good start avoids it.
    lengths = [start.values["log_length"] + math.log(factor) for factor in (0.03, 0.1, 0.3, 1)]
    start = min((start.having(log_length=v) for v in lengths), key=lambda k: float(loss(k, data)))
    first = learn(start, data, steps=30)
    others = [learn(replace(first.kernel, shape=shape), data, steps=30) for shape in shapes[1:]]
    return min([first, *others], key=_LOSS).kernel


def grown(kernel: Kernel, data: Observations) -> list[tuple[float, Kernel]]:
    """Kernels to blend, each with its share.

    Folds are found by searching, so their evidence flatters them, and nothing says where between
    two inputs a jump lies. The kernel without them therefore keeps a share.
    """
    smooth = learn(kernel, data, steps=10)
    if data.x.shape[1] > 1:
        additive = learn(_with_main_effects(smooth.kernel), data, STEPS)
        smooth = additive if additive.loss < smooth.loss - EFFECTS_GAIN else smooth
    folded = smooth
    for _ in range(MOST_FOLDS):
        tried = [learn(each, data, STEPS) for each in _with_one_more_fold(folded.kernel, data)]
        best: Learned = min(tried, key=_LOSS, default=folded)
        if best.loss > folded.loss - max(FOLD_GAIN, len(data) / 60):
            break
        folded = best
    if folded is smooth:
        return [(1, smooth.kernel)]
    plain_share = EVEN_ODDS / (EVEN_ODDS + smooth.loss - folded.loss)
    return [(1 - plain_share, folded.kernel), (plain_share, smooth.kernel)]


def _with_main_effects(kernel: Kernel) -> Kernel:
    """They start at the lengths found so far, and the joint part a little smoother."""
    lengths, half = kernel.values["log_length"], (kernel.ends.diff(dim=0)[0] / 2).clamp_min(0.5)
    own = lengths - (half if kernel.shape == "rbf" else 2 * half).log()
    return kernel.with_main_effects(0.3, own.clamp(-1.8, 0)).having(log_length=lengths + 0.3)


def _with_one_more_fold(kernel: Kernel, data: Observations) -> Iterator[Kernel]:
    """A steep one where a jump would help most, and a gentle one along the chief direction."""
    root = root_of(kernel(data.x, data.x), data.variance + kernel.nugget)
    weights = level_and_weights(root, data.y)[1]
    slopes = _slopes(kernel, data.x, weights)
    gain, normal, anchor = _best_jump(data.x, slopes, weights, torch.cholesky_inverse(root))
    if gain > PROMISING:
        yield kernel.with_fold(normal, anchor, log_length=0.7)
    axes = torch.eye(data.x.shape[1]).to(data.x)
    known = torch.cat([axes, kernel.values.get("normal", axes[:0])])
    for direction in _chief_directions(slopes):
        if torch.cosine_similarity(known, direction[None]).abs().max() < PARALLEL:
            lengths = kernel.values["log_length"].clone()
            lengths[: len(direction)] += direction.abs()  # it takes over from those inputs
            yield kernel.having(log_length=lengths).with_fold(direction / 2, 0 * direction, -0.5)
            return


def _slopes(kernel: Kernel, x: Tensor, weights: Tensor) -> Tensor:
    """(n, d): the posterior mean's gradient at each input, less the typical gradient."""
    at = x.clone().requires_grad_()
    slopes = torch.autograd.grad((weights @ kernel(x, at)).sum(), at)[0]
    return slopes - slopes.median(dim=0).values


def _chief_directions(slopes: Tensor) -> Tensor:
    vectors: Tensor = torch.linalg.eigh(slopes.T @ slopes).eigenvectors
    return vectors.T.flip(0)[:2]


def _best_jump(
    x: Tensor, slopes: Tensor, weights: Tensor, inverse: Tensor
) -> tuple[float, Tensor, Tensor]:
    """The gain in evidence from adding one step of sd ½ to the function, its normal and a point
    on it. Steps are tried through the steepest inputs and through the worst predicted."""
    steep = slopes.norm(dim=1).argsort(descending=True)[: max(3, len(x) // 10)]
    surprising = (weights.square() / inverse.diagonal()).argsort(descending=True)
    anchors = x[torch.cat([steep[:15], surprising[:10]])]
    axes = torch.eye(x.shape[1]).to(x)[slopes.norm(dim=0).argsort(descending=True)[:4]]
    local = torch.nn.functional.normalize(slopes[steep[:2]])
    directions = torch.cat([axes, _chief_directions(slopes[steep]), local])
    normals = torch.cat([3 * directions, 10 * directions])
    steps = ((x @ normals.T)[..., None] - normals @ anchors.T).tanh().flatten(1)
    ones = inverse.sum(dim=0)  # the constant mean adapts too
    precision = ((steps * (inverse @ steps)).sum(dim=0) - (ones @ steps) ** 2 / ones.sum()).relu()
    gains = ((weights @ steps) ** 2 / (precision + 4) - (precision / 4).log1p()) / 2
    which, where = divmod(int(gains.argmax()), len(anchors))
    return float(gains.max()), normals[which], anchors[where]
