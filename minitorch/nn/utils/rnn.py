"""Batches of sequences that differ in length: padded to one length, or packed with no padding at all."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import minitorch
from minitorch._tensor import Tensor
from minitorch._unsupported import namespace_hooks

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _PackedFields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_PackedFields):
    """The sequences, longest first, stored step by step: "abc" and "x" become a, x, b, c.

    `batch_sizes` says how many sequences are still running at each step, here 2, 1, 1. `sorted_indices`
    puts the batch in that order and `unsorted_indices` undoes it; both are None if it came sorted.
    """

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:
            if not (isinstance(data, list | tuple) and len(data) == 2):
                raise AssertionError(
                    "a PackedSequence needs batch_sizes; pack_padded_sequence works them out"
                )
            data, batch_sizes = data
        if batch_sizes.device.type != "cpu":
            raise ValueError(
                f"batch_sizes stays on the CPU wherever the data is, but is on {batch_sizes.device}"
            )
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Convert the data as `Tensor.to` does. The indices follow it to its device."""
        data = self.data.to(*args, **kwargs)
        if data is self.data:
            return self
        order = None if self.sorted_indices is None else self.sorted_indices.to(data.device)
        return type(self)(data, self.batch_sizes, order)

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self, device: int | str | None = None) -> Self:
        return self.to("cuda" if device is None else device)

    def double(self) -> Self:
        return self.to(minitorch.float64)

    def float(self) -> Self:
        return self.to(minitorch.float32)

    def half(self) -> Self:
        return self.to(minitorch.float16)

    def long(self) -> Self:
        return self.to(minitorch.int64)

    @property
    def is_cuda(self) -> bool:
        return self.data.is_cuda


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    return None if permutation is None else permutation.argsort()


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack tensors of shape [length, ...] into [longest, batch, ...], filling up the shorter ones."""
    sequences = list(sequences) if isinstance(sequences, Iterable) else []
    if not sequences:
        raise RuntimeError("pad_sequence needs a list with at least one tensor")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"padding_side must be 'left' or 'right', not {padding_side!r}")
    for sequence in sequences:
        if not isinstance(sequence, Tensor):
            raise TypeError(f"pad_sequence takes tensors, but was given a {type(sequence).__name__}")
        if sequence.dim() == 0:
            raise RuntimeError("a sequence needs a dimension for its steps, and this tensor has none")

    first, longest = sequences[0], max(len(sequence) for sequence in sequences)
    padded = []
    for sequence in sequences:
        steps = sequence.to(first.dtype).expand(len(sequence), *first.shape[1:])
        filler = first.new_full((longest - len(sequence), *first.shape[1:]), padding_value)
        padded.append(minitorch.cat([steps, filler] if padding_side == "right" else [filler, steps]))
    return minitorch.stack(padded, dim=0 if batch_first else 1)


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False
) -> list[Tensor]:
    """The reverse of `pad_sequence`."""
    sequences = padded_sequences.unbind(0 if batch_first else 1)
    ends = minitorch.as_tensor(lengths).long().tolist()
    return [sequence[:end].clone() for sequence, end in zip(sequences, ends, strict=True)]


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Drop the padding from [steps, batch, ...], so that a recurrent layer stops where each sequence ends."""
    padded = input.transpose(0, 1) if batch_first else input
    lengths = minitorch.as_tensor(lengths).long()
    _check_lengths(lengths, padded, enforce_sorted)

    order = None
    if not enforce_sorted:
        lengths, order = lengths.sort(descending=True)
        order = order.to(input.device)
        padded = padded.index_select(1, order)

    longest = int(lengths[0])
    running = minitorch.arange(longest).unsqueeze(1) < lengths  # [steps, batch]
    return PackedSequence(padded[:longest][running.to(input.device)], running.sum(1), order)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The reverse of `pack_padded_sequence`: the padded batch in its first order, and the lengths."""
    data, batch_sizes, _, order = sequence
    steps, batch = len(batch_sizes), int(batch_sizes[0])
    if total_length is not None and total_length < steps:
        raise ValueError(
            f"total_length={total_length} is shorter than the longest sequence, of {steps} steps"
        )

    running = minitorch.arange(batch) < batch_sizes.unsqueeze(1)  # [steps, batch]
    step, position = running.nonzero().to(data.device).unbind(1)
    padded = data.new_full((total_length or steps, batch, *data.shape[1:]), padding_value)
    padded[step, position] = data
    if batch_first:
        padded = padded.transpose(0, 1)

    lengths = running.sum(0)
    if order is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, order), lengths[order.cpu()]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack a list of tensors of shape [length, ...]."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The reverse of `pack_sequence`."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))


def _check_lengths(lengths: Tensor, padded: Tensor, enforce_sorted: bool) -> None:
    steps, batch = padded.size(0), padded.size(1)
    if lengths.device.type != "cpu":
        raise RuntimeError(f"packing cannot read lengths from {lengths.device}: pass lengths.cpu()")
    if lengths.shape != (batch,):
        raise RuntimeError(
            f"a batch of {batch} sequences needs {batch} lengths, "
            f"but lengths has shape {list(lengths.shape)}. Is batch_first right?"
        )
    if padded.numel() == 0:
        raise RuntimeError("an empty tensor cannot be packed")
    values = lengths.tolist()
    if min(values) < 1 or max(values) > steps:
        raise RuntimeError(f"each length must be from 1 to the {steps} steps of the input, got {values}")
    if enforce_sorted and values != sorted(values, reverse=True):
        raise RuntimeError(
            f"the lengths {values} are not longest first: sort the batch, or pass enforce_sorted=False"
        )


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
