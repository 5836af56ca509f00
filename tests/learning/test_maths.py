"""Returns, losses and schedules, against numbers worked by hand."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import AgentConfig, losses
from agents.distributions import Categorical, Choice, Gaussian
from agents.optimizer import Optimizer
from agents.returns import RewardScale, explained_variance, generalized_advantages


def advantages(rewards, values, next_values, terminated=(0, 0, 0), truncated=(0, 0, 0), valid=(1, 1, 1), **rates):
    numbers = [np.array(column, np.float32)[:, None] for column in (rewards, values, next_values)]
    flags = [np.array(column, bool)[:, None] for column in (terminated, truncated, valid)]
    return generalized_advantages(*numbers, *flags, **{"discount": 0.5, "gae_lambda": 0.5} | rates)[:, 0].tolist()


def test_advantages():
    # The deltas are 1 + 1 - 1, 2 + 2 - 2 and 3 + 4 - 4, and each passes a quarter of its advantage back.
    assert advantages([1, 2, 3], [1, 2, 4], [2, 4, 8]) == [1 + 2.75 / 4, 2 + 3 / 4, 3]


def test_an_ending_does_not_bootstrap_and_a_cut_off_does():
    assert advantages([1, 2, 3], [1, 2, 4], [2, 6, 8], terminated=[0, 1, 0]) == [1, 0, 3]
    assert advantages([1, 2, 3], [1, 2, 4], [2, 6, 8], truncated=[0, 1, 0]) == [1 + 3 / 4, 3, 3]


def test_a_broken_step_is_not_learned_from_as_an_ending():
    assert advantages([1, 0, 3], [1, 2, 4], [2, 4, 8], terminated=[0, 1, 0], valid=[1, 0, 1]) == [1, 0, 3]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(-9, 9), min_size=7, max_size=7))
def test_lambda_one_gives_returns_minus_values(numbers):
    rewards, values = numbers[:3], numbers[3:]
    returns = [sum(0.5**k * x for k, x in enumerate([*rewards[step:], values[3]])) for step in range(3)]
    assert advantages(rewards, values[:3], values[1:], gae_lambda=1) == pytest.approx(np.subtract(returns, values[:3]))


def test_explained_variance_and_reward_scale():
    assert explained_variance(np.array([0.0, 2.0]), np.array([0.0, 4.0])) == pytest.approx(1 - 1 / 4)
    # The returns are 2, then 2 / 2 + 5 = 6, whose spread is 2.
    scaled = RewardScale()(np.array([[2.0], [5.0]]), np.zeros((2, 1), bool), 0.5)
    assert scaled[:, 0] == pytest.approx([1, 2.5])


def test_a_constant_reward_is_not_scaled_to_infinity():
    assert np.abs(RewardScale()(np.ones((4, 2)), np.ones((4, 2), bool), 0.9)).max() <= 10


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [("constant", [1, 1, 1, 1]), ("linear", [1, 0.7, 0.25, 0.25]), ("exponential", [1, 1, 0.25, 0.25])],
)
def test_learning_rates_fall_to_the_horizon_and_hold(schedule, rates):
    config = AgentConfig(lr=1, lr_schedule=schedule, lr_final=0.25, lr_stairs=2, horizon=100)
    assert [config.learning_rate(steps) for steps in (0, 40, 100, 900)] == pytest.approx(rates)
    assert schedule != "exponential" or config.learning_rate(50) == 0.5


def test_losses(tf):
    def row(*values):
        return tf.constant(values, tf.float32)

    ones = row(1, 1, 1)
    assert float(losses.policy_gradient(row(-1, -2, -9), row(3, -1, 9), row(1, 1, 0))) == (3 - 2) / 2
    assert float(losses.squared_error(row(1, 2, 3), row(2, 0, 3), ones)) == pytest.approx(5 / 3)
    assert losses.huber(row(0.5, -3, 1)).numpy().tolist() == [0.125, 2.5, 0.5]
    # Ratios of 2, 0.5 and 2: a gain stops at 1.2, a fall at 0.8, and a loss is never clipped.
    log_ratios = tf.math.log(row(2, 0.5, 2))
    surrogate = losses.clipped_surrogate(log_ratios, 0 * ones, row(1, -1, -1), 0.2, ones)
    assert float(surrogate) == pytest.approx(-(1.2 - 0.8 - 2) / 3)
    assert float(losses.approximate_kl(log_ratios, 0 * ones, ones)) == pytest.approx((1.5 - math.log(2)) / 3)
    next_q = tf.constant([[1.0, 5.0], [7.0, 2.0]])
    assert losses.q_targets(row(1, 1), row(0.5, 0), next_q, tf.constant([0, 0])).numpy().tolist() == [1.5, 1]
    with pytest.raises(AssertionError):
        losses.squared_error(ones, ones[:, None], ones)


def test_no_gradient_reaches_a_target(tf):
    target, ones = tf.Variable([1.0, 2.0]), tf.ones(2)
    with tf.GradientTape() as tape:
        loss = losses.squared_error(ones, target, ones) + losses.policy_gradient(ones, target, ones)
        loss += tf.reduce_sum(losses.q_targets(ones, ones, target[:, None], tf.zeros(2, tf.int32)))
    assert tape.gradient(loss, target) is None


def steps_of(tf, kind, gradients, clip=1e9):
    weight = tf.Variable(np.zeros(len(gradients[0]), np.float32))
    optimizer, path = Optimizer(kind, {"w": weight}, clip), []
    for gradient in gradients:
        optimizer.apply(tf.constant(0.0), {"w": tf.constant(gradient, tf.float32)}, {"w": 1.0})
        path.append(weight.numpy())
    return np.array(path)


def test_rmsprop_starts_at_one_with_epsilon_inside_the_root(tf):
    squares = [0.99 + 0.04, 0.99 * 1.03 + 0.01, 0.99 * 1.0297 + 0.09]
    expected = -np.cumsum(np.array([2, -1, 3]) / np.sqrt(np.add(squares, 1e-5)))
    assert steps_of(tf, "rmsprop", [[2], [-1], [3]])[:, 0] == pytest.approx(expected, rel=2e-6)


def test_adam(tf):
    second = (0.9 * 0.2 - 0.1) / 0.19 / math.sqrt((0.999 * 0.004 + 0.001) / 0.001999)
    assert steps_of(tf, "adam", [[2], [-1]])[:, 0] == pytest.approx([-1, -1 - second], rel=1e-3)


def test_a_huge_gradient_is_applied_at_the_set_norm_in_its_direction(tf):
    assert steps_of(tf, "rmsprop", [[3e6, -4e6]], clip=0.5) == pytest.approx(steps_of(tf, "rmsprop", [[0.3, -0.4]]))


@pytest.mark.parametrize("kind", ["adam", "rmsprop"])
def test_a_gradient_that_is_not_finite_changes_no_weight(tf, kind):
    path = steps_of(tf, kind, [[1, 1], [np.nan, 1], [np.inf, 1]])
    assert (path == path[0]).all()


def test_sampling_follows_the_softmax_of_the_legal_logits(tf):
    logits = tf.Variable([[100.0, -100.0, -100.0 + math.log(3), 100.0]] * 1000)
    noise = tf.constant([0, *np.linspace(0.0005, 0.9995, 998), np.nextafter(np.float32(1), 0)], tf.float32)
    with tf.GradientTape() as tape:
        choice = Choice(logits, tf.constant([False, True, True, False]))
        sampled = choice.sample(noise)
        loss = choice.log_prob(sampled) + choice.entropy()
    assert np.bincount(sampled, minlength=4) == pytest.approx([0, 250, 750, 0], abs=1)
    assert set(sampled.numpy()) == {1, 2}
    assert np.isfinite(tape.gradient(loss, logits)).all()


def test_divergences(tf):
    student = Categorical(tf.math.log([[0.25, 0.75]]), (2,))
    expected = 0.5 * math.log(2) + 0.5 * math.log(2 / 3)
    assert float(student.divergence({"summary": tf.constant([[0.5, 0.5]])})[0]) == pytest.approx(expected, rel=1e-5)
    teacher, student = Gaussian(tf.ones((1, 1)), tf.zeros(1)), Gaussian(tf.zeros((1, 1)), tf.math.log([2.0]))
    assert float(student.divergence({"summary": teacher.summary()})[0]) == pytest.approx(math.log(2) + 2 / 8 - 0.5)
    assert float(teacher.assess(tf.constant([[3.0]]))[0][0]) == pytest.approx(-2 - math.log(2 * math.pi) / 2)
