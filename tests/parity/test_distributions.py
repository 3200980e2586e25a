"""Distributions draw PyTorch's samples, and agree on every quantity and its gradients."""

import itertools

import pytest

from tests.parity.programs import assert_agree, assert_same_error, with_gradients

KINDS = ["Normal", "Uniform", "Bernoulli", "Bernoulli logits", "Categorical", "Categorical logits"]


def make(torch, kind, shape, dtype="float32"):
    """A distribution with this batch shape, and the leaves that it depends on."""
    name, _, logits = kind.partition(" ")
    sizes = (*shape, 4) if name == "Categorical" else shape
    a, b = (torch.rand(size, dtype=getattr(torch, dtype), requires_grad=True) for size in (sizes, ()))
    cls = getattr(torch.distributions, name)
    if name in ("Normal", "Uniform"):
        return cls(a - 1, b + 0.5), [a, b]
    return cls(logits=a * 6 - 3) if logits else cls(a), [a]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(), (1,), (2, 3), (20,)])
@pytest.mark.parametrize(("sample_shape", "dtype"), [((), "float32"), ((5,), "float32"), ((2, 3), "float64")])
def test_samples_and_quantities(kind, shape, sample_shape, dtype):
    def program(torch):
        d, leaves = make(torch, kind, shape, dtype)
        facts = [repr(d), d.batch_shape, d.event_shape, d.has_rsample, d.has_enumerate_support]
        value = d.sample(sample_shape)
        results = [value, d.log_prob(value), d.entropy(), d.perplexity(), d.mean, d.variance, d.stddev]
        if d.has_rsample:
            results += [d.rsample(sample_shape), d.cdf(value), d.icdf(torch.rand(shape))]
        else:
            results += [d.probs, d.logits, d.enumerate_support(), d.enumerate_support(expand=False)]
            facts += [d.param_shape, repr(d.support)]
        wider = d.expand((2, *shape))
        results += [wider.sample(), wider.log_prob(wider.sample())]
        return facts, repr(wider), d.mode, with_gradients(torch, results, leaves)

    assert_agree(program)


@pytest.mark.parametrize(
    ("p", "q"), [pair for at in (0, 2, 4) for pair in itertools.product(KINDS[at : at + 2], repeat=2)]
)
def test_kl_divergence(p, q):
    def program(torch):
        (first, ours), (second, theirs) = make(torch, p, (8,)), make(torch, q, (8,))
        result = torch.distributions.kl_divergence(first, second)
        return with_gradients(torch, result, ours + theirs) if result.requires_grad else result

    assert_agree(program)


def run(snippet, torch):
    names = {"torch": torch, "t": torch.tensor, "inf": torch.inf, **vars(torch.distributions)}
    return eval(snippet, names)


@pytest.mark.parametrize(
    "snippet",
    [
        "repr(Normal(0, 1)), Normal(0, 1).sample(), Normal(t([0.0, 1]).double(), 2).rsample((2,))",
        "Bernoulli(0.5).mode, Bernoulli(t([0.0, 1])).log_prob(t([[0.0], [1]])), Bernoulli(1.0).entropy()",
        "Uniform(0, 2, False).log_prob(t([-1.0, 0, 2, 3])), repr(Uniform(0, 2).arg_constraints)",
        "Categorical(t([1, 0, 3])).entropy(), Categorical(logits=t([0, -inf, 1])).entropy()",
        "Categorical(t([1.0, 0, 3])).log_prob(t([[0.0], [1]])), repr(Categorical.arg_constraints)",
        "Normal(0, -1, validate_args=False).entropy(), Normal(0, 1, False).log_prob(0.5)",
        "Normal(0, 1).sample_n(3), Normal(0, 1).sample((0,)), Categorical(t([1.0, 2])).sample([3])",
        "kl_divergence(Bernoulli(t([0.0, 0, 1, 1, 0.5])), Bernoulli(t([0.0, 1, 0, 1, 0])))",
        "kl_divergence(Categorical(t([[0.0, 1], [1, 1]])), Categorical(t([[0.0, 1], [0, 1]])))",
        "kl_divergence(Normal(torch.randn(2, 3), 2), Normal(0, 1))",
    ],
)
def test_edges(snippet):
    assert_agree(lambda torch: run(snippet, torch))


@pytest.mark.parametrize(
    "snippet",
    [
        "Normal(0, 0)", "Normal(torch.nan, 1)", "Normal([0.0], 1)", "Normal(torch.ones(2), torch.ones(3))",
        "Normal(0, 1).sample(3)", "Normal(0, 1).log_prob(0.5)", "Normal(0, 1).enumerate_support()",
        "Normal(torch.ones(2), 1).log_prob(torch.ones(3))", "Normal(torch.ones(2), 1).expand((3,))",
        "Uniform(1, 1)", "Uniform(0, 1).log_prob(t(2.0))", "Bernoulli()", "Bernoulli(0.5, 0.5)",
        "Bernoulli(1.5)", "Bernoulli(0.5).log_prob(t(0.5))", "Bernoulli(0.5).rsample()",
        "Categorical([0.5, 0.5])", "Categorical(t([-1.0, 2]))", "Categorical(t([0.0, 0]))",
        "Categorical(logits=t([torch.nan, 0]))", "Categorical(t([1.0, 1])).log_prob(t(2))",
        "kl_divergence(Normal(0, 1), Bernoulli(0.5))", "register_kl(1, 2)",
        "Categorical(t(1.0))", "Distribution.set_default_validate_args(None)",
    ],
)  # fmt: skip
def test_errors(snippet):
    assert_same_error(lambda torch: run(snippet, torch))


def test_reinforce_and_a_vae_learn_alike():
    def program(torch):
        D, nn = torch.distributions, torch.nn
        policy, encoder, decoder = nn.Linear(4, 3), nn.Linear(6, 4), nn.Linear(2, 6)
        optimizer = torch.optim.Adam(nn.ModuleList([policy, encoder, decoder]).parameters(), lr=0.02)
        history = []
        for _ in range(30):
            states, pixels = torch.randn(16, 4), torch.rand(16, 6).round()
            choice = D.Categorical(policy(states).softmax(-1))
            actions = choice.sample()
            reinforce = -(choice.log_prob(actions) * (actions == states[:, :3].argmax(1))).mean()
            mean, log_scale = encoder(pixels).chunk(2, -1)
            posterior = D.Normal(mean, log_scale.exp())
            likelihood = D.Bernoulli(logits=decoder(posterior.rsample())).log_prob(pixels)
            elbo = likelihood.sum(-1) - D.kl_divergence(posterior, D.Normal(0, 1)).sum(-1)
            optimizer.zero_grad()
            (reinforce - elbo.mean()).backward()
            optimizer.step()
            history.append((actions, reinforce, elbo))
        return history

    assert_agree(program)
