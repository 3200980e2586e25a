"""A softmax for very many classes, which spends little on the rare ones."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import minitorch
from minitorch._device import DeviceLike
from minitorch._dtype import dtype as DType
from minitorch._tensor import Tensor
from minitorch.nn.modules.container import ModuleList, Sequential
from minitorch.nn.modules.linear import Linear
from minitorch.nn.modules.module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor  # the log-probability of each sample's target
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """`cutoffs` divides the classes, the most frequent first, into a shortlist and some clusters.

    `head` chooses among the shortlist's classes and the clusters. Each `tail` chooses within one cluster,
    through a bottleneck that is `div_value` times narrower than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        edges = [0, *cutoffs, n_classes]
        if len(edges) == 2 or any(start >= end or start % 1 for start, end in pairwise(edges)):
            raise ValueError(
                f"cutoffs is one or more rising integers from 1 to {n_classes - 1}, not {edges[1:-1]}"
            )
        self.in_features = in_features
        self.n_classes = n_classes
        self.cutoffs = edges[1:]
        self.div_value = div_value
        self.head_bias = head_bias
        self.shortlist_size = edges[1]
        self.n_clusters = len(edges) - 2
        self.head_size = self.shortlist_size + self.n_clusters

        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (start, end) in enumerate(pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**depth)
            narrowing = Linear(in_features, width, False, device, dtype)
            self.tail.append(Sequential(narrowing, Linear(width, end - start, False, device, dtype)))

    def reset_parameters(self) -> None:
        for layer in self.modules():
            if isinstance(layer, Linear):
                layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        self._check(input_, target_)
        input, target = input_.reshape(target_.numel(), input_.shape[-1]), target_.reshape(-1)
        choice, within = target.long(), input.new_zeros(len(target))
        for cluster, (start, end) in enumerate(pairwise(self.cutoffs)):
            members = (target >= start) & (target < end)
            if members.any():  # the saving: a tail sees only its own samples
                choice = choice.masked_fill(members, self.shortlist_size + cluster)
                scores = self.tail[cluster](input[members])
                within = within.index_put([members], _log_chance(scores, target[members] - start))
        output = within + _log_chance(self.head(input), choice)
        return _ASMoutput(output.view(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probabilities of all the classes: (N, in_features) -> (N, n_classes)."""
        return self._get_full_log_prob(input, self.head(input))

    def predict(self, input: Tensor) -> Tensor:
        """The likeliest class of each sample. The tails run only where the head favours a cluster."""
        scores: Tensor = self.head(input)
        best = scores.argmax(1)
        if (unsure := best >= self.shortlist_size).any():
            best[unsure] = self._get_full_log_prob(input[unsure], scores[unsure]).argmax(1)
        return best

    def _get_full_log_prob(self, input: Tensor, head_output: Tensor) -> Tensor:
        shortlist, *clusters = head_output.log_softmax(1).split(
            [self.shortlist_size] + [1] * self.n_clusters, 1
        )
        tails = [
            cluster + tail(input).log_softmax(1) for cluster, tail in zip(clusters, self.tail, strict=True)
        ]
        return minitorch.cat([shortlist, *tails], 1)

    def _check(self, input: Tensor, target: Tensor) -> None:
        if input.ndim not in (1, 2) or input.shape[:-1] != target.shape:
            raise RuntimeError(
                "the adaptive softmax takes the shapes (N, in_features) and (N), or the same without N, "
                f"but got {list(input.shape)} and {list(target.shape)}"
            )
        if target.is_floating_point():
            raise RuntimeError(
                f"class indices are integers, but the target is {target.dtype}: call .long() on it"
            )
        if len(wrong := target[(target < 0) | (target >= self.n_classes)]):
            raise RuntimeError(
                f"the target holds {int(wrong[0])}, but the classes are 0 to {self.n_classes - 1}"
            )


def _log_chance(scores: Tensor, classes: Tensor) -> Tensor:
    return scores.log_softmax(1).gather(1, classes[:, None]).squeeze(1)
