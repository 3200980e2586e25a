"""A backward pass, and the nodes that it runs."""

from types import FrameType

from tracer.capture import names
from tracer.capture.arguments import positional_arguments
from tracer.capture.callee import Callee
from tracer.capture.handlers.functions import open_function, open_op_method
from tracer.capture.log import CallStack
from tracer.trace.values import TensorValue


def enter_pass(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    """The call keeps the numbers of the graph's nodes, by their ids."""
    call, variables = open_function(stack, frame, callee)
    call.may_run_hooks, outer = True, call.outer
    stack.recorder.updates.before_backward()
    if outer.kind == "backward" and outer.node is None:
        call.graph, call.kept = outer.graph, outer.kept
    elif graph := stack.recorder.graphs.read(positional_arguments(callee, variables)[:1]):
        call.graph, call.kept = graph


def enter_node(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    if (call := open_op_method(stack, frame, callee)) is None:
        return
    node, outer = call.subject, call.outer
    call.name, call.may_run_hooks = node.name(), True
    if (module := stack.recorder.graphs.op_modules.get(node)) is not None:
        call.shadow = stack.registries.shadows[module]
    if outer.kind == "backward" and outer.kept and id(node) in outer.kept:
        call.graph, call.node = outer.graph, outer.kept[id(node)]
    if call.name == names.LEAF_NODE and isinstance(
        leaf := stack.describer.describe(node.variable), TensorValue
    ):
        call.shadow = stack.registries.parameter_owners.get(leaf.tensor)
