"""The commands, over one rollout collector and one training loop."""
