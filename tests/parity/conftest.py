"""These tests need the real PyTorch. Without it they are left out, or fail if REQUIRE_TORCH is set."""

import importlib.util
import os

import pytest

if importlib.util.find_spec("torch") is None:
    if os.environ.get("REQUIRE_TORCH"):
        raise RuntimeError("the parity tests need PyTorch: pip install torch==2.13.0")
    collect_ignore_glob = ["*"]

# The tests whose own program or premise needs something that the oldest supported PyTorch lacks.
NOT_ON_2_1 = {
    "test_setattr_says_where_the_value_ended": "nn.Buffer",
    "test_every_kind_with_its_owner_and_effect": "register_state_dict_post_hook",
    "test_examples_have_the_same_module_level_events[state_dict]": "register_state_dict_post_hook",
    "test_cases_print_their_output_while_traced[attribute_routing]": "nn.Buffer",
    "test_cases_print_their_output_while_traced[weights_only_load]": "safe_globals",
    "test_swapping_tensors": "swap_tensors",
    "test_backward_carries_the_graph": "shapes on backward nodes",
    "test_a_block_is_one_card": "shapes on backward nodes",
    "steps_aside_and_says_so[higher-order]": "torch.cond",
    "test_errors_and_warnings_point_to_the_program": "warning for the std of one element",
    "dtype=torch.uint16": "uint16",
    "layout=torch.jagged": "jagged layout",
}


def pytest_itemcollected(item):
    import torch

    for name, lacking in NOT_ON_2_1.items() if torch.__version__.startswith("2.1.") else ():
        if name in item.name:
            item.add_marker(pytest.mark.skip(f"PyTorch 2.1 has no {lacking}"))
