"""Datasets and loaders."""

import pytest

import minitorch
from minitorch.utils import data


def test_a_shuffled_epoch_has_each_sample_once_and_a_seed_repeats_it():
    loader = data.DataLoader(range(10), batch_size=4, shuffle=True)
    minitorch.manual_seed(0)
    first, second = ([batch.tolist() for batch in loader] for _ in range(2))
    assert first == [[6, 7, 1, 4], [2, 0, 9, 8], [3, 5]]  # as in PyTorch
    assert second != first
    assert sorted(sum(second, [])) == list(range(10))


def test_random_augmentation_in_workers_leaves_the_programs_stream_alone():
    def draw_after_an_epoch(collate):
        minitorch.manual_seed(0)
        list(data.DataLoader(range(4), num_workers=2, collate_fn=collate))
        return minitorch.rand(1).item()

    assert draw_after_an_epoch(lambda batch: minitorch.rand(5)) == draw_after_an_epoch(list)


def test_an_error_in_a_worker_reaches_the_caller_and_ends_the_workers_turn():
    with pytest.raises(ZeroDivisionError):
        list(data.DataLoader([0], num_workers=1, collate_fn=lambda batch: 1 / batch[0]))
    assert data.get_worker_info() is None


def test_streams_are_batched_and_shared_out_among_workers():
    class Count(data.IterableDataset):
        def __iter__(self):
            worker = data.get_worker_info()
            return iter(range(worker.id, 5, worker.num_workers) if worker else range(5))

    def batches(dataset, **options):
        return [batch.tolist() for batch in data.DataLoader(dataset, 2, **options)]

    assert batches(Count(), drop_last=True) == [[0, 1], [2, 3]]
    assert batches(Count(), num_workers=2) == [[0, 2], [1, 3], [4]]
    assert batches(Count() + Count())[2] == [4, 0]


def test_a_subclass_of_subset_sees_each_sample():
    class Doubled(data.Subset):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)

    assert next(iter(data.DataLoader(Doubled([5, 6, 7], [2, 0]), 2))).tolist() == [14, 10]


def test_samples_that_do_not_fit_together_are_explained():
    with pytest.raises(RuntimeError, match=r"lengths \[1, 2\].*collate_fn"):
        data.default_collate([[1], [1, 2]])
