"""Under one seed, a DataLoader gives PyTorch's batches and leaves the random stream where PyTorch does."""

import multiprocessing
import random
from collections import OrderedDict, namedtuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.parity.programs import assert_agree, assert_same_error

Pair = namedtuple("Pair", "left right")


def table(torch, size):
    return torch.utils.data.TensorDataset(torch.randn(size, 2), torch.arange(size))


def epochs(torch, loader):
    """Two whole passes and an abandoned one, with draws of the program's own in between."""
    seen = [[(batch, torch.rand(1)) for batch in loader] for _ in range(2)]
    batches = iter(loader)
    return seen, torch.rand(1), next(batches, None)


@given(st.integers(1, 20), st.none() | st.integers(1, 6), st.booleans(), st.booleans(), st.booleans())
def test_loader(size, batch_size, shuffle, drop_last, own_generator):
    def program(torch):
        generator = torch.Generator().manual_seed(3) if own_generator else None
        loader = torch.utils.data.DataLoader(
            table(torch, size),
            batch_size,
            shuffle,
            drop_last=drop_last and batch_size is not None,
            generator=generator,
        )
        return len(loader), len(iter(loader)), epochs(torch, loader), torch.rand(1, generator=generator)

    assert_agree(program)


@pytest.mark.parametrize("kind", ["random", "subset", "weighted"])
@given(st.integers(1, 70), st.booleans(), st.booleans())
def test_sampler(kind, count, replacement, own_generator):
    def program(torch):
        data, generator = torch.utils.data, torch.Generator().manual_seed(3) if own_generator else None
        if kind == "random":
            sampler = data.RandomSampler(range(9), replacement, count, generator)
        elif kind == "subset":
            sampler = data.SubsetRandomSampler(range(0, count, 2), generator)
        else:
            sampler = data.WeightedRandomSampler(torch.rand(70), count, replacement, generator)
        loader = data.DataLoader(range(70), batch_sampler=data.BatchSampler(sampler, 8, False))
        return len(sampler), len(loader), epochs(torch, loader), torch.rand(1, generator=generator)

    assert_agree(program)


@given(st.integers(1, 30), st.sampled_from([None, [0.8, 0.2], [0.3, 0.3, 0.4], [1.0]]))
def test_split_and_concat(size, fractions):
    def program(torch):
        parts = torch.utils.data.random_split(table(torch, size), fractions or [size // 3, size - size // 3])
        joined = torch.utils.data.ConcatDataset(parts) + parts[0]
        batches = list(torch.utils.data.DataLoader(parts[-1], 4))
        return (
            [part.indices for part in parts],
            [joined[i] for i in range(-len(joined), len(joined))],
            batches,
        )

    assert_agree(program)


@pytest.mark.parametrize("function", ["default_collate", "default_convert"])
def test_collate(function):
    def program(torch):
        samples = [
            {
                "numbers": (i, i / 2, i > 0, np.float32(i), np.int16(i), np.bool_(i)),
                "arrays": [np.full((2, 1), i), torch.full((2,), i / 3), range(2)],
                "text": Pair(str(i), b"x"),
                "ordered": OrderedDict(name="a", value=i),
            }
            for i in range(3)
        ]
        return getattr(torch.utils.data, function)(samples)

    assert_agree(program)


@pytest.mark.parametrize(
    "options",
    [
        {"num_workers": 0},
        {"num_workers": 2},
        {"num_workers": 2, "persistent_workers": True, "worker_init_fn": np.random.seed},
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_workers_draw_from_their_own_streams(options, stream):
    if options["num_workers"] and "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("PyTorch's workers can use a local dataset only if they are forked")

    def program(torch):
        data = torch.utils.data

        class Augmented(data.Dataset):
            def __len__(self):
                return 11

            def __getitem__(self, index):
                worker = data.get_worker_info()
                return index, worker.id if worker else -1, torch.rand(2), random.random(), np.random.rand()

        class Stream(data.IterableDataset):
            def __iter__(self):
                worker = data.get_worker_info()
                return (Augmented()[index] for index in range(7 if worker and worker.id else 3))

        random.seed(1)
        np.random.seed(2)
        context = "fork" if options["num_workers"] else None
        loader = data.DataLoader(
            Stream() if stream else Augmented(),
            2,
            shuffle=not stream,
            multiprocessing_context=context,
            **options,
        )
        passes = [[(batch, torch.rand(1)) for batch in loader] for _ in range(2)]
        return passes, random.random(), np.random.rand(), data.get_worker_info()

    assert_agree(program)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda torch, data: data.TensorDataset(torch.ones(2), torch.ones(3)),
        lambda torch, data: data.Dataset()[0],
        lambda torch, data: data.ConcatDataset([]),
        lambda torch, data: data.ConcatDataset([[1]])[-2],
        lambda torch, data: data.ConcatDataset([[1]])[1],
        lambda torch, data: data.random_split([1, 2], [1, 2]),
        lambda torch, data: data.random_split([1, 2], [1.5, -0.5]),
        lambda torch, data: data.DataLoader([], shuffle=True),
        lambda torch, data: data.DataLoader([1], batch_size=0),
        lambda torch, data: data.DataLoader([1], shuffle=True, sampler=[0]),
        lambda torch, data: data.DataLoader([1], 2, batch_sampler=[[0]]),
        lambda torch, data: data.DataLoader([1], None, drop_last=True),
        lambda torch, data: data.DataLoader([1], prefetch_factor=2),
        lambda torch, data: data.DataLoader([1], num_workers=-1),
        lambda torch, data: setattr(data.DataLoader([1]), "batch_size", 2),
        lambda torch, data: data.default_collate([None]),
        lambda torch, data: data.default_collate([np.array(["a"])]),
        lambda torch, data: data.default_collate([[1], [1, 2]]),
        lambda torch, data: data.default_collate([torch.ones(1), torch.ones(2)]),
    ],
)
def test_errors(mistake):
    assert_same_error(lambda torch: mistake(torch, torch.utils.data))
