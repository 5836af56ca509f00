"""Batches of games behind Gymnasium's `VectorEnv`. Importing this package registers the minigames with Gymnasium."""

from envs.sc2.registration import register_minigames

register_minigames()
