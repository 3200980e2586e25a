"""New tensors, their printed form, and the device boilerplate. Expected values are PyTorch 2.13's."""

import pickle

import numpy as np
import pytest

import minitorch as torch


@pytest.fixture
def two_devices():
    torch.simulate_devices(2)
    yield
    torch.simulate_devices(0)


def test_a_seed_gives_the_numbers_in_the_books():
    torch.manual_seed(42)
    assert repr(torch.rand(3)) == "tensor([0.8823, 0.9150, 0.3829])"
    torch.manual_seed(0)
    assert repr(torch.randn(3)) == "tensor([ 1.5410, -0.2934, -2.1788])"
    torch.manual_seed(0)
    assert repr(torch.randn(20)[:3]) == "tensor([-1.1258, -1.1524, -0.2506])"
    torch.manual_seed(0)
    assert torch.randperm(10).tolist() == [4, 1, 7, 5, 3, 9, 0, 8, 6, 2]
    assert torch.initial_seed() == 0


def test_a_state_resumes_the_stream_even_in_the_middle_of_a_pair():
    torch.manual_seed(1)
    torch.randn(1)
    state, twin = torch.get_rng_state(), pickle.loads(pickle.dumps(torch.default_generator))
    expected = torch.randn(3).tolist()
    torch.set_rng_state(state)
    assert torch.randn(3).tolist() == torch.randn(3, generator=twin).tolist() == expected
    with pytest.raises(RuntimeError, match="5056 bytes"):
        torch.set_rng_state(state[:10])


def test_a_generator_and_fork_rng_leave_the_default_stream_alone():
    before = torch.get_rng_state().tolist()
    torch.rand(3, generator=torch.Generator().manual_seed(1))
    with torch.random.fork_rng():
        torch.rand(3)
    assert torch.get_rng_state().tolist() == before


def test_which_functions_share_memory():
    array = np.zeros(2, np.float32)
    made = [torch.tensor(array), torch.as_tensor(array), torch.from_numpy(array)]
    array[0] = 1
    assert [each[0].item() for each in made] == [0, 1, 1]


def test_ragged_data_names_the_dimension():
    with pytest.raises(ValueError, match="dimension 1, one row has 1 items and another has 2"):
        torch.tensor([[1], [1, 2]])


def test_legacy_types(two_devices):
    assert torch.FloatTensor(2, 3).shape == (2, 3)
    assert repr(torch.cuda.LongTensor([1.5])) == "tensor([1], device='cuda:0')"
    moved = torch.ones(1, dtype=torch.int64).type(torch.cuda.FloatTensor)
    assert isinstance(moved, torch.cuda.FloatTensor) and not isinstance(moved, torch.FloatTensor)
    assert isinstance(moved.type(torch.DoubleTensor), torch.DoubleTensor)


def test_new_tensors_follow_their_models_device(two_devices):
    model = torch.ones(2, device="cuda:1")
    made = [torch.zeros_like(model), torch.tensor(model), torch.bernoulli(model), torch.multinomial(model, 1)]
    assert {str(each.device) for each in made} == {"cuda:1"}


def test_printing():
    assert repr(torch.tensor([1e-5, 1.0], dtype=torch.float64)) == (
        "tensor([1.0000e-05, 1.0000e+00], dtype=torch.float64)"
    )
    assert repr(torch.arange(2000)) == "tensor([   0,    1,    2,  ..., 1997, 1998, 1999])"
    assert (
        repr(torch.eye(2, requires_grad=True)) == "tensor([[1., 0.],\n        [0., 1.]], requires_grad=True)"
    )
    assert repr(torch.zeros(0, 2)) == "tensor([], size=(0, 2))"


def test_there_is_no_accelerator_by_default():
    assert not (torch.cuda.is_available() or torch.accelerator.is_available())
    assert not torch.backends.mps.is_available()
    assert torch.accelerator.current_accelerator() is None
    with pytest.raises(AssertionError, match="--devices"):
        torch.cuda.get_device_name(0)
    with pytest.raises(NotImplementedError, match="--backend torch"):
        torch.jit.script(torch.nn.ReLU())


def test_simulated_devices_answer_consistently(two_devices):
    assert torch.cuda.device_count() == torch.accelerator.device_count() == 2
    with torch.cuda.device(1):
        assert str(torch.ones(1, device=torch.accelerator.current_accelerator()).device) == "cuda:1"
    assert torch.cuda.current_device() == 0
    assert "simulated" in torch.cuda.get_device_name(1)


def test_the_version_compares_by_number():
    version = torch.__version__
    assert version > "2.9" and version >= (2, 13) and version < "10.0.0rc1" and not version > "2.13.0"
    assert [int(part) for part in version.split("+")[0].split(".")] == [2, 13, 0]
