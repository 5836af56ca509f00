"""Batches of games behind Gymnasium's `VectorEnv`."""
