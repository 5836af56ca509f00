"""Episode endings, scores and replay, on envs that count."""

from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import A2C, DQN
from agents.players import Uniform
from agents.replay import Replay, SumTree
from agents.rollout import Rollout
from envs.errors import UserError
from envs.spec import Spec
from envs.task import Task
from runners import score, train
from tests.toys import Counter, batch_of


@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_every_autoreset_mode_gives_the_same_transitions_and_scores(mode, cut):
    batch = batch_of(partial(Counter, 3, cut), partial(Counter, 2), mode=mode)
    observation, seen, episodes = batch.reset(0), [], []
    while len(seen) < 9:
        step = batch.step(np.zeros((2, 1), np.int32))
        if step.valid[0]:
            after = step.final_observation["observation"][0].tolist() if step.truncated[0] else None
            seen.append((observation["observation"][0].tolist(), step.rewards[0], step.terminated[0], after))
        observation, episodes = step.observation, episodes + [episode for episode in step.episodes if episode.env == 0]
    last = [(episode, step, step == 2) for episode in (1, 2, 3) for step in range(3)]
    assert seen == [
        ([number, step], 1, end and not cut, [number, 3] if end and cut else None) for number, step, end in last
    ]
    assert [(episode.reward, episode.length) for episode in episodes] == [(3, 3)] * 3


def test_long_games_are_staggered_and_only_whole_episodes_are_scored(tf):
    batch = Task(map="CollectMineralsAndGas", actions="macro").make(4)
    reports = train(DQN(batch.spec, steps=70, learning_starts=10**6), batch, 4 * 560)
    episodes = [episode for report in reports for episode in report.episodes[batch.name]]
    assert [(episode.env, episode.length) for episode in episodes] == [(0, 280), (3, 280), (2, 280), (1, 280), (0, 280)]


def test_an_episode_that_never_ends_does_not_hang_an_evaluation(monkeypatch):
    monkeypatch.setattr("runners.evaluation.LONGEST_EPISODE", 50)
    batch = batch_of(partial(Counter, 1), partial(Counter, -1))
    with pytest.raises(UserError, match="has not ended in 50 steps"):
        score(Uniform(batch.spec), batch, 4)


def test_short_episodes_are_not_favoured():
    batch = batch_of(partial(Counter, 1), partial(Counter, 100))
    result = score(Uniform(batch.spec), batch, 10)
    assert [episode.length for episode in result.episodes] == [1] * 5 + [100] * 5
    assert result.summary()["ci95"] == pytest.approx(2.262 * np.std([1] * 5 + [100] * 5, ddof=1) / 10**0.5, rel=1e-3)


@pytest.mark.parametrize(("cut", "mode", "low", "high"), [
    (True, AutoresetMode.SAME_STEP, 9.7, 10.3), (True, AutoresetMode.NEXT_STEP, 9.7, 10.3),
    (False, AutoresetMode.SAME_STEP, 2, 3.7),
])  # fmt: skip
def test_a_cut_off_bootstraps_and_an_ending_does_not(tf, cut, mode, low, high):
    batch = batch_of(*[partial(Counter, 5, cut, blind=True)] * 2, mode=mode)
    agent = A2C(batch.spec, steps=6, discount=0.9, lr=0.02, hidden=8, lr_schedule="linear", horizon=3000)
    for _ in train(agent, batch, 3000):
        pass
    assert low < agent.decide(batch.observation, None, None).values[0] < high


def test_spaces_that_cannot_be_played_are_refused_by_name():
    with pytest.raises(UserError, match="Text observation"):
        Spec.of(spaces.Dict({"name": spaces.Text(4)}), spaces.Discrete(2))
    with pytest.raises(UserError, match="Tuple action"):
        Spec.of(spaces.Discrete(2), spaces.Tuple([spaces.Discrete(2)]))


def test_the_env_gets_clipped_actions_within_its_own_bounds():
    box = spaces.Box(np.float32([10, 0, -np.inf]), np.float32([20, np.inf, np.inf]))
    actions = np.float32([[0, -1, -7], [3, 2, 7], [-0.5, 0, 0]])
    assert Spec.of(box, box).to_env(actions).tolist() == [[15, 0, -7], [20, 2, 7], [12.5, 0, 0]]
    assert actions[1, 0] == 3  # the loss uses the sample as it was drawn


def play(random, stack, steps, games, rounds):
    """Rollouts whose frames are all different, and each transition's true reward, ending and next observation."""
    frames = iter(range(1, 10**6))
    current, truth, rollouts = [[next(frames) for _ in range(stack)] for _ in range(games)], {}, []

    def pictures(rows):
        return {"observation": np.broadcast_to(np.float32(rows)[..., None, None], (*np.shape(rows), 36, 36)).copy()}

    for _ in range(rounds):
        if random.random() < 0.2:  # as after a restore
            current = [[next(frames) for _ in range(stack)] for _ in range(games)]
        kinds, rewards = (
            random.choice(4, (steps, games), p=[0.7, 0.1, 0.15, 0.05]),
            np.float32(random.random((steps, games))),
        )
        seen, finals = [current], {}
        for step in range(steps):
            after = [[*row[1:], next(frames)] for row in current]
            for game in range(games):
                if kinds[step, game] != 3:
                    truth[tuple(current[game])] = (rewards[step, game], kinds[step, game], tuple(after[game]))
            finals[step] = pictures(after)
            current = [[next(frames)] * stack if kind else row for kind, row in zip(kinds[step], after, strict=True)]
            seen.append(current)
        actions, ends = np.zeros((steps, games, 1), np.int32), (np.isin(kinds, (1, 3)), kinds == 2, kinds != 3)
        rollouts.append(Rollout(pictures(seen), actions, rewards, rewards, rewards, rewards, *ends, finals))
    return rollouts, truth


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.integers(0, 999), st.sampled_from([1, 4]), st.integers(1, 6), st.integers(1, 3), st.integers(1, 3), st.booleans()
)
def test_replay_returns_true_transitions_across_endings_and_wraparound(seed, stack, steps, games, n_step, prioritized):
    random = np.random.default_rng(seed)
    spec = Spec.of(spaces.Box(0, 1e6, (stack, 36, 36)), spaces.Discrete(2), stack)
    rollouts, truth = play(random, stack, steps, games, 25)
    replay = Replay(spec, 20, games, steps, prioritized)
    for rollout in rollouts:
        replay.add(rollout)
        if replay.is_empty:
            continue
        batch = replay.transitions(replay.draw(12, random)[0], n_step, 0.5)
        starts, ends = (
            batch[name]["observation"][..., 0, 0].astype(int).tolist() for name in ("observations", "next_observations")
        )
        for start, end, reward, discount in zip(starts, ends, batch["rewards"], batch["discounts"], strict=True):
            state, total, weight, kind = tuple(start), 0.0, 1.0, 0
            for _ in range(n_step):
                if kind == 0 and not (discount and state == tuple(end)):
                    gain, kind, state = truth[state]
                    total, weight = total + weight * gain, weight * 0.5 * (kind != 1)
            assert (reward, discount) == pytest.approx((total, weight))
            assert kind == 1 or state == tuple(end)


def test_replay_stores_each_frame_once():
    spec = Spec.of(spaces.Box(0, 255, (4, 84, 84), np.uint8), spaces.Discrete(2), 4)
    assert Replay(spec, 1000, 2, 4)._observations["observation"].nbytes == 1000 * 84 * 84


def test_the_sum_tree_draws_in_proportion():
    tree = SumTree(5)
    tree.set(np.arange(5), np.array([1, 0, 3, 0, 4]))
    assert np.bincount(tree.draw(np.arange(80) / 80)[0]).tolist() == [10, 0, 30, 0, 40]
