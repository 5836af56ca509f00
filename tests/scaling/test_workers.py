"""What workers do, without Ray: the actors' class runs in this process."""

import os
import pickle
import socket

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import DQN, PPO, Student
from agents.rollout import Rollout
from envs.batch import Episode
from envs.errors import UserError
from runners.building import make_agent
from runners.cluster import connected
from runners.collector import Experience
from runners.plan import make_plan
from runners.shares import join_experience, join_rollouts, share_games
from runners.workers import RolloutWorker, _own_share


def rollout(games, first, finals):
    """Two steps. Game g sees `first + g + 10 t` at step t."""
    seen = first + np.arange(games) + 10 * np.arange(3)[:, None]
    seen.flags.writeable = False
    return Rollout({"x": seen}, *[seen[:2]] * 8, finals, seen[0][:, None], {"values": seen[:2]})


def test_rollouts_join_along_the_games():
    joined = join_rollouts([rollout(1, 0, {0: {"x": np.array([77])}}), rollout(2, 1, {1: {"x": np.array([88, 99])}})])
    assert joined.observations["x"].tolist() == [[0, 1, 2], [10, 11, 12], [20, 21, 22]]
    assert joined.rewards.tolist() == joined.advice["values"].tolist() == [[0, 1, 2], [10, 11, 12]]
    assert joined.memory.tolist() == [[0], [1], [2]]
    finals = {step: final["x"].tolist() for step, final in joined.final_observations.items()}
    assert finals == {0: [77, 11, 12], 1: [20, 88, 99]}
    assert join_rollouts([rollout(1, 0, {})]).rewards.flags.writeable


def test_episodes_are_numbered_by_their_column():
    parts = [
        Experience([rollout(2, 0, {})], [[Episode(1, 5.0, 9)]], 0.25, 0.1),
        Experience([rollout(3, 2, {})], [[Episode(1, 6.0, 9)]], 0.5, 0.1),
    ]
    joined = join_experience(parts, share_games(5, 2), 0.75)
    assert joined[1:] == ([[Episode(1, 5.0, 9), Episode(3, 6.0, 9)]], 0.5, 0.25)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 40), st.integers(0, 200), st.floats(0, 1))
def test_games_and_the_teachers_share_are_split_without_loss(workers, more, share):
    total = workers + more
    shares = share_games(total, workers)
    assert [game for games in shares for game in games] == list(range(total))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    taught = [game for games in shares for game in games[: int(_own_share(lambda: share, games, total)() * len(games))]]
    assert taught == list(range(int(share * total)))


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        (DQN, {"env": ("MountainCar-v0",), "steps": 101, "learning_starts": 0, "gradient_steps": 1}),
        (PPO, {"env": ("CartPole-v1",), "steps": 4, "recurrent": True, "epochs": 1, "minibatches": 1}),
        (Student, {"teacher": ("scripted:MoveToBeacon", "scripted:CollectMineralShards"), "steps": 2}),
    ],
)
def test_agents_learn_from_joined_rollouts(tf, monkeypatch, kind, flags):
    monkeypatch.setattr(os, "environ", dict(os.environ))  # a worker limits its process's threads
    plan = make_plan(kind, flags | {"envs": 3, "workers": 2, "eager": True})
    agent, workers = make_agent(plan), [RolloutWorker(), RolloutWorker()]
    agent.has_teacher = bool(plan.teachers)
    for index, worker in enumerate(workers):
        worker.start(pickle.loads(pickle.dumps(plan)), index, 1, 0, 0)
    for _ in range(2):
        parts = [worker.collect(agent.get_weights(), agent.env_steps, agent.updates) for worker in workers]
        rollouts = join_experience(parts, share_games(3, 2), 1.0).rollouts
        metrics = agent.learn(rollouts)
    for worker in workers:
        worker.close()
    assert [each.rewards.shape for each in rollouts] == [(plan.config.steps, 3)] * len(plan.tasks)
    assert bool(rollouts[0].final_observations) == (kind is DQN)  # MountainCar is cut off at step 200
    assert any(not np.array_equal(seen[:, 0], seen[:, 1]) for seen in rollouts[0].observations.values())
    assert np.isfinite(metrics["loss/total"])


@pytest.mark.parametrize("address", ["auto", "ray://127.0.0.1:10001", "127.0.0.1", "127.0.0.1:99999"])
def test_an_address_is_a_host_and_a_port(address):
    with pytest.raises(UserError, match="HOST:PORT"), connected(address, 1):
        pass


def test_an_absent_cluster_is_reported_at_once():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="No Ray cluster"), connected(f"127.0.0.1:{silent.getsockname()[1]}", 1):
            pass
