"""Keras networks. Importing this package imports TensorFlow."""

import keras

from agents.config import AgentConfig
from agents.networks.fullyconv import FullyConv
from agents.networks.general import General
from agents.networks.network import Network
from agents.networks.units import Units
from envs.errors import UserError
from envs.spec import Spec


def build_network(spec: Spec, config: AgentConfig, encoder: keras.Layer | None = None) -> Network:
    if keras.backend.backend() != "tensorflow":
        raise UserError(f"Keras is set to {keras.backend.backend()}. Set KERAS_BACKEND=tensorflow.")
    if not spec.is_minigame:
        return General(spec, config, encoder).create_weights()
    if encoder is not None:
        raise UserError("A network of your own plays Gymnasium tasks and macro actions, not a map's full actions.")
    return {"units": Units, "fullyconv": FullyConv}[config.network](spec, config).create_weights()
