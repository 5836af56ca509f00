"""An agent as a SavedModel that TensorFlow can run alone, with its normalisation and masking inside."""

import os
from typing import Any

import numpy as np

from agents.base import Agent
from agents.lazy import Tensor, tf


def export(agent: Agent, folder: str | os.PathLike) -> None:
    """The model's `greedy` and `sample` take a dict of batched arrays, and return one with the env's `actions`.

    An agent with a memory also takes and returns `memory`, which is zeros at an episode's start.
    """
    network, spec = agent.network, agent.spec
    inputs = {
        name: tf.TensorSpec((None, *spec.observations[name].shape), array.dtype, name.replace("/", "_"))
        for name, array in network.select(spec.blank_observation(1)).items()
    }
    if network.memory_width:
        inputs["memory"] = tf.TensorSpec((None, network.memory_width), tf.float32, "memory")

    def policy(sampling: bool) -> Any:
        def act(observation: dict[str, Tensor]) -> dict[str, Tensor]:
            count = tf.shape(next(iter(observation.values())))[0]
            noise = tf.random.uniform((count, network.noise_width)) if sampling else None
            outputs = agent.policy_step(observation, observation.get("memory"), noise)
            return outputs | {"actions": _env_actions(agent, outputs["actions"])}

        return tf.function(act, input_signature=[inputs], autograph=False)

    model = tf.Module()
    model.weights, model.greedy = list(network.variables.values()), policy(sampling=False)
    if not agent.acts_greedily:
        model.sample = policy(sampling=True)
    tf.saved_model.save(model, os.fspath(folder), signatures=model.greedy.get_concrete_function())


def _env_actions(agent: Agent, actions: Tensor) -> Tensor:
    """`Spec.to_env`, as a graph."""
    action = agent.spec.action
    if agent.spec.is_minigame:
        return actions
    low, high, centre, reach = agent.spec.action_range
    if action.kind == "box":
        actions = tf.clip_by_value(centre + reach * tf.cast(actions, tf.float64), low, high)
        actions = actions if np.dtype(action.dtype).kind == "f" else tf.round(actions)
    else:
        actions = tf.cast(actions, tf.int64) + low
    return tf.reshape(tf.cast(actions, action.dtype), (-1, *action.shape))
