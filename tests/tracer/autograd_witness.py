"""Which layer feeds which, by the autograd graph, and the same by the flow's JSON."""

import json

import tracer
from tracer.analysis.focus import Focus, focus
from tracer.views.diagrams.figure import Figure


def flow_of(trace, **flags):
    return json.loads(Figure(focus(trace, Focus(**flags)), "flow").json())


def _tensors(value):
    if hasattr(value, "grad_fn"):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, (tuple, list)) else ()
    return [tensor for item in items for tensor in _tensors(item)]


def both_answers(torch, model, *inputs, **named):
    """Pairs of calls, by number, with only ops between them. A call without a node is seen through."""
    starts, ends, given, handles = {}, {}, [], []

    def before(module, args, kwargs):
        given.append([tensor.grad_fn for tensor in _tensors([args, kwargs]) if tensor.grad_fn])

    def after(module, args, result):
        nodes = [t.grad_fn for t in _tensors(result) if t.grad_fn and t.grad_fn not in given[-1]]
        ends.update(dict.fromkeys(nodes, len(given) - 1))
        starts.update({len(given) - 1: given[-1]} if nodes else {})

    for module in model.modules():
        if not list(module.children()):
            handles += (
                module.register_forward_pre_hook(before, with_kwargs=True),
                module.register_forward_hook(after),
            )
    torch.manual_seed(0)
    model(*inputs, **named)
    for handle in handles:
        handle.remove()
    by_autograd = {
        (maker, user)
        for user, nodes in starts.items()
        for maker in _nearest(nodes, ends, lambda node: [n for n, _ in node.next_functions if n])
    }

    torch.manual_seed(0)
    with tracer.record(torch.__name__) as recording:
        model(*inputs, **named)
    flow, makers = flow_of(recording.trace), {}
    for maker, user in flow["edges"]:
        makers.setdefault(user, []).append(maker)
    calls = [node["id"] for node in flow["nodes"] if node["path"] is not None]
    assert len(calls) == len(given)
    numbers = {node: number for number, node in enumerate(calls) if number in starts}
    by_flow = {
        (maker, user)
        for node, user in numbers.items()
        for maker in _nearest(makers.get(node, []), numbers, lambda node: makers.get(node, []))
    }
    return by_flow, by_autograd


def _nearest(nodes, numbers, behind):
    pending, seen = list(nodes), set(nodes)
    for node in pending:
        if node not in numbers:
            pending += (new := set(behind(node)) - seen)
            seen |= new
    return {numbers[node] for node in seen if node in numbers}
