"""Attention and the Transformer: numbers, dropout masks and the order of child calls are PyTorch's."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.parity.programs import assert_agree, assert_same_error, observed, with_gradients

SIZES = st.integers(1, 4)
MASKS = st.sampled_from([None, "bool", "float"])
DROPOUT = st.sampled_from([0.0, 0.3])
MANY = settings(max_examples=3 * settings().max_examples)


def make_mask(torch, kind, *shape):
    if kind is None:
        return None
    return torch.rand(shape) < 0.3 if kind == "bool" else torch.randn(shape)


def sequence(torch, length, batch, width, batch_first):
    shape = (*batch, length, width) if batch_first else (length, *batch, width)
    return torch.randn(shape, requires_grad=True)


@MANY
@given(
    st.sampled_from([(), (2,), (2, 4), (2, 4), (2, 1, 2)]),
    SIZES,
    SIZES,
    st.sampled_from([2, 3]),
    MASKS | st.just("causal"),
    DROPOUT,
    st.sampled_from([None, 0.7]),
    st.booleans(),
    st.booleans(),
)
def test_dot_product(batch, queries, keys, value_width, mask_kind, dropout, scale, grouped, transposed):
    grouped = grouped and len(batch) > 0

    def program(torch):
        shared = (*batch[:-1], batch[-1] // 2) if grouped else batch
        shapes = (*batch, queries, 3), (*shared, keys, 3), (*shared, keys, value_width)
        q, k, v = (torch.randn(shape, requires_grad=True) for shape in shapes)
        query = q.transpose(-3, -2).contiguous().transpose(-3, -2) if transposed and batch else q
        causal = mask_kind == "causal"
        mask = None if causal else make_mask(torch, mask_kind, queries, keys)
        output = torch.nn.functional.scaled_dot_product_attention(
            query, k, v, mask, dropout, causal, scale=scale, enable_gqa=grouped
        )
        return output.is_contiguous(), with_gradients(torch, output, [q, k, v])

    assert_agree(program)


def test_dot_product_with_a_learnt_mask_half_precision_and_no_keys():
    def program(torch):
        attend = torch.nn.functional.scaled_dot_product_attention
        x, mask = torch.randn(2, 2, 3, 4), torch.randn(3, 3)
        mask[1] = -math.inf
        learnt = with_gradients(torch, attend(x, x, x, mask.requires_grad_()), mask)
        return learnt, attend(x.half(), x.half(), x.half()), attend(x, x[:, :, :0], x[:, :, :0])

    assert_agree(program, tolerance=1e-3)


@MANY
@given(
    st.fixed_dictionaries(
        {
            "dropout": DROPOUT,
            "bias": st.booleans(),
            "add_bias_kv": st.booleans(),
            "add_zero_attn": st.booleans(),
            "kdim": st.sampled_from([None, None, 5]),
            "vdim": st.sampled_from([None, None, 2]),
            "batch_first": st.booleans(),
        }
    ),
    st.fixed_dictionaries({"need_weights": st.booleans(), "average_attn_weights": st.booleans()}),
    st.sampled_from([1, 2, 3]),
    st.sampled_from([(), (1,), (3,)]),
    SIZES,
    SIZES,
    MASKS,
    MASKS,
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_multihead(
    options, call, heads, batch, queries, keys, mask_kind, padding_kind, per_head, hint, training
):
    def program(torch):
        layer = torch.nn.MultiheadAttention(6, heads, **options).train(training)
        for bias in (layer.in_proj_bias, layer.out_proj.bias):
            if bias is not None:
                bias.data += torch.rand(bias.shape)
        inputs = [
            sequence(torch, length, batch, width, layer.batch_first)
            for length, width in [(queries, 6), (keys, layer.kdim), (keys, layer.vdim)]
        ]
        mask = make_mask(torch, mask_kind, *([math.prod(batch) * heads] if per_head else []), queries, keys)
        padding = make_mask(torch, padding_kind, *batch, keys)
        outputs = layer(*inputs, padding, attn_mask=mask, is_causal=hint and mask is not None, **call)
        return outputs[0].is_contiguous(), observed(torch, layer, outputs, inputs)

    assert_agree(program)


@pytest.mark.parametrize("need_weights", [False, True])
def test_static_keys_and_values(need_weights):
    def program(torch):
        x, static_k, static_v = torch.randn(3, 2, 4), torch.randn(4, 5, 2), torch.randn(4, 5, 2)
        return torch.nn.functional.multi_head_attention_forward(
            x,
            x,
            x,
            4,
            2,
            torch.randn(12, 4),
            None,
            None,
            None,
            True,
            0.0,
            torch.randn(4, 4),
            None,
            key_padding_mask=torch.randn(2, 5),
            need_weights=need_weights,
            static_k=static_k,
            static_v=static_v,
        )

    assert_agree(program)


def record_calls(model):
    calls = []
    for name, module in model.named_modules():

        def note(module, args, kwargs, name=name):
            flags = {key: value for key, value in kwargs.items() if isinstance(value, bool)}
            calls.append((name, len(args), sorted(kwargs), flags))

        module.register_forward_pre_hook(note, with_kwargs=True)
    return calls


@given(
    st.fixed_dictionaries(
        {
            "dropout": DROPOUT,
            "activation": st.sampled_from(["relu", "gelu", "module"]),
            "batch_first": st.booleans(),
            "norm_first": st.booleans(),
            "bias": st.booleans(),
        }
    ),
    st.sampled_from([(), (1,), (3,)]),
    MASKS,
    MASKS,
    st.booleans(),
    st.booleans(),
)
def test_transformer(options, batch, mask_kind, padding_kind, causal, training):
    def program(torch):
        activation = {"activation": torch.nn.SiLU()} if options["activation"] == "module" else {}
        model = torch.nn.Transformer(8, 2, 2, 2, 6, **options | activation).train(training)
        calls = record_calls(model)
        src, tgt = (sequence(torch, length, batch, 8, model.batch_first) for length in (4, 3))
        masks = [make_mask(torch, mask_kind, *shape) for shape in [(4, 4), (3, 3), (3, 4)]]
        if causal:
            masks[:2] = (model.generate_square_subsequent_mask(length) for length in (4, 3))
        paddings = [make_mask(torch, padding_kind, *batch, length) for length in (4, 3, 4)]
        return calls, observed(torch, model, model(src, tgt, *masks, *paddings), [src, tgt])

    assert_agree(program, tolerance=1e-4)


@pytest.mark.parametrize("padding", [[[0, 0, 1, 1], [0, 0, 0, 1]], [[0, 1, 0, 1], [0, 0, 0, 0]]])
@pytest.mark.parametrize("options", [{}, {"norm_first": True}, {"activation": "gelu"}, {"bias": False}])
@pytest.mark.parametrize("grad", [False, True])
def test_encoder_at_padded_positions_in_inference(padding, options, grad):
    def program(torch):
        layer = torch.nn.TransformerEncoderLayer(8, 2, 6, batch_first=True, **options)
        encoder = torch.nn.TransformerEncoder(layer, 2, torch.nn.LayerNorm(8)).eval()
        with torch.set_grad_enabled(grad):
            return encoder(torch.randn(2, 4, 8), src_key_padding_mask=torch.tensor(padding).bool())

    assert_agree(program)


def attend(nn, *inputs, **options):
    return nn.MultiheadAttention(4, 2)(*inputs, **options)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda nn, x: nn.MultiheadAttention(0, 1),
        lambda nn, x: nn.MultiheadAttention(5, 2),
        lambda nn, x: attend(nn, x, x, x, is_causal=True),
        lambda nn, x: attend(nn, x, x, x, attn_mask=x.new_zeros(3, 4)),
        lambda nn, x: attend(nn, x, x, x, attn_mask=x.new_zeros(2, 3, 3)),
        lambda nn, x: attend(nn, x, x, x, attn_mask=x.new_zeros(3)),
        lambda nn, x: attend(nn, x, x, x, attn_mask=x.new_zeros(3, 3).long()),
        lambda nn, x: attend(nn, x, x, x, attn_mask=x.new_zeros(3, 3).double()),
        lambda nn, x: attend(nn, x, x, x, key_padding_mask=x.new_zeros(3, 2)),
        lambda nn, x: attend(nn, x, x, x[:2]),
        lambda nn, x: attend(nn, x, x[0], x),
        lambda nn, x: attend(nn, x, x[:, :1], x[:, :1]),
        lambda nn, x: attend(nn, x[..., :2], x, x),
        lambda nn, x: attend(nn, x, x[..., :2], x[..., :2]),
        lambda nn, x: nn.functional.scaled_dot_product_attention(x, x.double(), x),
        lambda nn, x: nn.functional.scaled_dot_product_attention(x, x[..., :2], x),
        lambda nn, x: nn.functional.scaled_dot_product_attention(x, x, x, x.new_zeros(2, 2).long()),
        lambda nn, x: nn.functional.scaled_dot_product_attention(x, x, x, x.new_zeros(2, 3, 2, 2)),
        lambda nn, x: nn.functional.scaled_dot_product_attention(x, x, x, x.new_zeros(2, 2), is_causal=True),
        lambda nn, x: nn.functional.scaled_dot_product_attention(x, x[:2], x[:2], enable_gqa=True),
        lambda nn, x: nn.TransformerEncoderLayer(4, 2, activation="tanh"),
        lambda nn, x: nn.Transformer(4, 2, 1, 1, 4)(x, x[:, :1]),
        lambda nn, x: nn.Transformer(4, 2, 1, 1, 4)(x, x[..., :2]),
    ],
)
def test_errors(mistake):
    assert_same_error(lambda torch: mistake(torch.nn, torch.ones(3, 2, 4)))
