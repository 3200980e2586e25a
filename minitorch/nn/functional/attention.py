"""Attention: each query takes a weighted mean of the values, weighted by how well it matches their keys.

Boolean masks have two meanings, as in PyTorch. In `scaled_dot_product_attention` True means "may attend";
everywhere else True means "hidden". A float mask is always added to the scores.
"""

from __future__ import annotations

import math

import minitorch
from minitorch._tensor import Tensor
from minitorch.nn import functional as F

__all__ = ["multi_head_attention_forward", "scaled_dot_product_attention"]


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """softmax(query @ key.T / √E + mask) @ value, for [..., L, E], [..., S, E] and [..., S, Ev].

    A query that may attend to nothing gets zeros. Dropout is applied whenever `dropout_p` is above 0.
    """
    _check_dot_product(query, key, value, attn_mask, dropout_p)
    if enable_gqa:
        key, value = _share_heads(key, query), _share_heads(value, query)
    fused = _pytorch_would_fuse(query, key, value, attn_mask, dropout_p)
    if is_causal and attn_mask is not None and not fused:
        raise RuntimeError("is_causal=True makes its own mask: leave out attn_mask, or put both in it")
    dtype = query.dtype
    if dtype == minitorch.float16:  # too narrow for the sums
        query, key, value = query.float(), key.float(), value.float()

    if scale is None:
        scale = 1 / math.sqrt(query.shape[-1] or 1)
    scores = (query * scale) @ key.transpose(-2, -1)
    if is_causal:
        scores = scores + _causal_mask(query.shape[-2], key.shape[-2], like=scores)
    if attn_mask is None:
        weights = scores.softmax(-1)
    else:
        weights = _masked_softmax(scores, ~attn_mask if attn_mask.dtype == minitorch.bool else attn_mask)
    if dropout_p:
        weights = F.dropout(weights, dropout_p)
    output = (weights @ value).to(dtype)
    return _laid_out_like(query, output) if fused else output


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Project, split into heads, attend in each, join the heads, and project again.

    `query` is [L, batch, E] and `key` and `value` are [S, batch, ...]; all three may lack the batch.
    Returns the output, shaped like `query`, and the weights [batch, L, S] or [batch, heads, L, S].
    """
    _check_heads(query, key, value, embed_dim_to_check, num_heads)
    _check_masks(
        query, key if static_k is None else static_k.transpose(0, 1), attn_mask, key_padding_mask, num_heads
    )
    if is_causal and attn_mask is None:
        raise RuntimeError(
            "here is_causal=True only says that attn_mask is causal, so pass that mask too: "
            "nn.Transformer.generate_square_subsequent_mask makes it"
        )
    batched = query.dim() == 3
    if not batched:
        query, key, value = query.unsqueeze(1), key.unsqueeze(1), value.unsqueeze(1)
    length, batch, width = query.shape

    separate = (q_proj_weight, k_proj_weight, v_proj_weight)
    w_q, w_k, w_v = separate if use_separate_proj_weight else _thirds(in_proj_weight)
    b_q, b_k, b_v = _thirds(in_proj_bias)
    if w_q is None or w_k is None or w_v is None:
        raise AssertionError("pass in_proj_weight, or use_separate_proj_weight=True and all three weights")
    q = _split_heads(F.linear(query, w_q, b_q), num_heads)
    k = _split_heads(F.linear(key, w_k, b_k), num_heads) if static_k is None else _static_heads(static_k, q)
    v = _split_heads(F.linear(value, w_v, b_v), num_heads) if static_v is None else _static_heads(static_v, q)

    # Only on this path does PyTorch take the hint at its word, and skip the mask.
    is_causal = is_causal and key_padding_mask is None and not need_weights
    mask = None if is_causal else _merge_masks(attn_mask, key_padding_mask, q)
    if bias_k is not None or bias_v is not None:
        if bias_k is None or bias_v is None or static_k is not None or static_v is not None:
            raise AssertionError("bias_k and bias_v come as a pair, and not with static_k or static_v")
        new_k, new_v = (_split_heads(bias.reshape(1, 1, -1), num_heads) for bias in (bias_k, bias_v))
        k, v, mask = _add_position(k, v, mask, new_k, new_v)
    if add_zero_attn:
        zeros = k.new_zeros((1, num_heads, 1, k.shape[-1]))
        k, v, mask = _add_position(k, v, mask, zeros, zeros)

    dropout_p = dropout_p if training else 0.0
    if need_weights:
        weights = _attention_weights(q, k, mask, dropout_p)
        heads = weights @ v
        weights = weights.mean(dim=1) if average_attn_weights else weights
    else:
        heads, weights = scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal), None

    joined = heads.permute(2, 0, 1, 3).reshape(length, batch, width)
    output = F.linear(joined, out_proj_weight, out_proj_bias)
    if batched:
        return output, weights
    return output.squeeze(1), None if weights is None else weights.squeeze(0)


def _attention_weights(q: Tensor, k: Tensor, mask: Tensor | None, dropout_p: float) -> Tensor:
    """Unlike in `scaled_dot_product_attention`, a query with every key hidden gets nan."""
    scores = (q / math.sqrt(q.shape[-1])) @ k.transpose(-2, -1)
    if mask is not None:
        if mask.dtype != scores.dtype:
            raise RuntimeError(f"the mask is {mask.dtype}, but the query is {scores.dtype}")
        scores = scores + mask
    weights = scores.softmax(-1)
    return F.dropout(weights, dropout_p) if dropout_p else weights


def _thirds(packed: Tensor | None) -> tuple[Tensor | None, ...]:
    return (None, None, None) if packed is None else packed.chunk(3)


def _split_heads(x: Tensor, heads: int) -> Tensor:
    """[length, batch, width] -> [batch, heads, length, width / heads]"""
    length, batch, width = x.shape
    return x.reshape(length, batch, heads, width // heads).permute(1, 2, 0, 3)


def _static_heads(static: Tensor, q: Tensor) -> Tensor:
    batch, heads, _, size = q.shape
    if (static.shape[0], static.shape[-1]) != (batch * heads, size):
        raise AssertionError(
            f"static_k and static_v must be [{batch * heads}, S, {size}], not {list(static.shape)}"
        )
    return static.reshape(batch, heads, static.shape[1], size)


def _add_position(
    k: Tensor, v: Tensor, mask: Tensor | None, new_k: Tensor, new_v: Tensor
) -> tuple[Tensor, Tensor, Tensor | None]:
    """One more key and value, which every query may attend to."""
    batch = k.shape[0]
    k = minitorch.cat([k, new_k.expand(batch, -1, -1, -1)], dim=2)
    v = minitorch.cat([v, new_v.expand(batch, -1, -1, -1)], dim=2)
    return k, v, None if mask is None else F.pad(mask, (0, 1))


def _share_heads(x: Tensor, query: Tensor) -> Tensor:
    """Grouped-query attention: each head of the keys or values serves several heads of the query."""
    group, rest = divmod(query.size(-3), x.size(-3))
    if rest:
        raise RuntimeError(
            f"{query.size(-3)} query heads cannot share {x.size(-3)} key or value heads evenly"
        )
    return x.repeat_interleave(group, dim=-3)


# Masks


def _additive(mask: Tensor, like: Tensor) -> Tensor:
    """A mask as numbers to add to the scores: where a boolean mask is True, -inf."""
    if mask.is_floating_point():
        return mask
    if mask.dtype != minitorch.bool:
        raise AssertionError(f"a mask holds booleans or floats, not {mask.dtype}: convert it with .bool()")
    return minitorch.zeros_like(mask, dtype=like.dtype).masked_fill(mask, -math.inf)


def _causal_mask(queries: int, keys: int, like: Tensor) -> Tensor:
    return like.new_full((queries, keys), -math.inf).triu(1)


def _merge_masks(attn_mask: Tensor | None, padding_mask: Tensor | None, q: Tensor) -> Tensor | None:
    """Both masks as one, which broadcasts to [batch, heads, L, S]."""
    batch, heads = q.shape[:2]
    if attn_mask is not None:
        attn_mask = _additive(attn_mask, q)
        if attn_mask.dim() == 3:
            attn_mask = attn_mask.reshape(batch, heads, *attn_mask.shape[1:])
    if padding_mask is None:
        return attn_mask
    padding_mask = _additive(padding_mask, q).reshape(batch, 1, 1, padding_mask.shape[-1])
    return padding_mask if attn_mask is None else attn_mask + padding_mask


def _masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    masked = scores + _additive(mask, scores)
    if masked.shape != scores.shape:
        raise RuntimeError(
            f"a mask of shape {list(mask.shape)} is larger than the scores, {list(scores.shape)}"
        )
    all_hidden = (masked == -math.inf).all(dim=-1, keepdim=True)
    if not all_hidden.any():
        return masked.softmax(-1)
    return masked.masked_fill(all_hidden, 0).softmax(-1).masked_fill(all_hidden, 0)


# PyTorch's fused kernel computes the same numbers, but leaves them in the query's memory order.
# That decides whether a later view() works, and which elements a later dropout hits.


def _pytorch_would_fuse(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_p: float
) -> bool:
    alike = all(
        x.dim() == 4 and x.shape[:2] == query.shape[:2] and x.shape[3] == query.shape[3] and x.stride(3) == 1
        for x in (query, key, value)
    )
    return alike and not dropout_p and (mask is None or (mask.dim() in (2, 4) and not mask.requires_grad))


def _laid_out_like(model: Tensor, x: Tensor) -> Tensor:
    if model.is_contiguous():
        return x
    order = [*sorted(range(3), key=model.stride, reverse=True), 3]
    return x.permute(order).contiguous().permute([order.index(dim) for dim in range(4)])


# Checks


def _check_dot_product(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_p: float
) -> None:
    if not (query.dtype == key.dtype == value.dtype and query.is_floating_point()):
        raise RuntimeError(
            f"query, key and value need one floating dtype, not {query.dtype}, {key.dtype} and {value.dtype}"
        )
    if min(query.dim(), key.dim(), value.dim()) < 2:
        raise RuntimeError(
            f"attention needs inputs of shape [..., length, features]; {_shapes(query, key, value)}"
        )
    if query.shape[-1] != key.shape[-1]:
        raise RuntimeError(f"query and key differ in their last dimension; {_shapes(query, key, value)}")
    if key.shape[-2] != value.shape[-2]:
        raise RuntimeError(
            f"each key needs one value, but dimension -2 differs; {_shapes(query, key, value)}"
        )
    if mask is not None and mask.dtype not in (minitorch.bool, minitorch.float32, query.dtype):
        raise RuntimeError(f"attn_mask must be boolean, float32 or {query.dtype}, not {mask.dtype}")
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"dropout_p is a probability, so it cannot be {dropout_p}")


def _check_heads(query: Tensor, key: Tensor, value: Tensor, embed_dim: int, heads: int) -> None:
    if query.dim() not in (2, 3) or not query.dim() == key.dim() == value.dim():
        raise AssertionError(f"the inputs must all have 3 dimensions, or all 2; {_shapes(query, key, value)}")
    if query.shape[-1] != embed_dim:
        raise AssertionError(f"embed_dim is {embed_dim}, but the query's last dimension is {query.shape[-1]}")
    if embed_dim % heads:
        raise AssertionError(f"embed_dim={embed_dim} cannot be split evenly among {heads} heads")
    if key.shape[:-1] != value.shape[:-1]:
        raise AssertionError(f"key and value differ in length or batch size; {_shapes(query, key, value)}")
    if query.dim() == 3 and query.shape[1] != key.shape[1]:
        raise RuntimeError(
            f"the query has a batch of {query.shape[1]} and the key one of {key.shape[1]}. "
            "Is batch_first right?"
        )


def _check_masks(
    query: Tensor, key: Tensor, attn_mask: Tensor | None, padding_mask: Tensor | None, heads: int
) -> None:
    queries, keys, batch = query.shape[0], key.shape[0], list(query.shape[1:-1])
    if padding_mask is not None and list(padding_mask.shape) != [*batch, keys]:
        raise AssertionError(
            f"key_padding_mask needs one entry for each key, so the shape {[*batch, keys]}, "
            f"not {list(padding_mask.shape)}. Is batch_first right?"
        )
    shared, per_head = [queries, keys], [math.prod(batch) * heads, queries, keys]
    if attn_mask is not None and list(attn_mask.shape) not in (shared, per_head):
        error = RuntimeError if attn_mask.dim() == 2 or (attn_mask.dim() == 3 and batch) else AssertionError
        raise error(
            f"attn_mask must be {shared} (queries, keys) "
            f"or {per_head} (batch * heads, queries, keys), not {list(attn_mask.shape)}"
        )


def _shapes(query: Tensor, key: Tensor, value: Tensor) -> str:
    return f"query is {list(query.shape)}, key is {list(key.shape)} and value is {list(value.shape)}"
