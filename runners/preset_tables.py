"""The presets: by kind of task or by task, then for "all" agents or for one.

Those for Gymnasium's tasks started from the settings of rl-baselines3-zoo.
"""

from typing import Any

# fmt: off
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "vector": {
        "all": {"total_steps": 1_000_000, "lr_schedule": "linear", "normalize_observations": True, "normalize_rewards": True},
        "a2c": {"envs": 32, "steps": 16, "lr": 2e-3},
        "vpg": {"envs": 32, "steps": 128, "lr": 5e-3},
        "ppo": {"envs": 16, "steps": 128, "lr": 1e-3, "epochs": 8, "minibatches": 8},
        "dqn": {
            "envs": 16, "steps": 8, "lr": 1e-3, "hidden": 128, "batch_size": 128, "gradient_steps": 16,
            "total_steps": 300_000, "normalize_rewards": False,
        },
        "student": {"envs": 32, "steps": 8, "lr": 5e-3, "total_steps": 300_000, "normalize_rewards": False},
    },
    "continuous": {"ppo": {"lr": 5e-4, "epochs": 10, "minibatches": 16}, "a2c": {"lr": 1e-3}},
    "images": {
        "all": {"hidden": 256, "total_steps": 10_000_000, "activation": "relu"},
        "a2c": {"envs": 16, "steps": 5, "lr": 7e-4, "ent_coef": 0.01, "vf_coef": 0.25},
        "vpg": {"envs": 16, "steps": 64, "lr": 5e-4, "ent_coef": 0.01, "value_steps": 1},
        "ppo": {"envs": 16, "steps": 64, "lr": 5e-4, "ent_coef": 0.01, "epochs": 3, "minibatches": 4, "clip_range": 0.1},
        "dqn": {
            "envs": 8, "steps": 4, "lr": 1e-4, "batch_size": 32, "gradient_steps": 8, "learning_starts": 20_000,
            "target_period": 2000, "epsilon_final": 0.01, "epsilon_share": 0.1, "total_steps": 2_000_000,
        },
        "student": {"envs": 16, "steps": 4, "lr": 5e-4, "total_steps": 1_000_000},
    },
    "atari": {"all": {"normalize_rewards": False, "save_seconds": 300}},
    "ALE/Pong": {"ppo": {"total_steps": 1_500_000, "lr": 7e-4, "minibatches": 8, "clip_range": 0.2, "discount": 0.98}},
    "macro": {"all": {"discount": 0.995}},
    "units": {
        "all": {"total_steps": 10_000_000, "lr_schedule": "linear", "normalize_rewards": True, "clip_grads": 1.0},
        "a2c": {"envs": 64, "steps": 16, "lr": 2e-3, "ent_coef": 0.01},
        "vpg": {"envs": 64, "steps": 32, "lr": 3e-3, "ent_coef": 0.01, "value_steps": 1},
        "ppo": {"envs": 128, "steps": 32, "lr": 1e-3, "ent_coef": 0.01, "epochs": 2, "minibatches": 4},
        "student": {"envs": 64, "steps": 4, "lr": 3e-3, "total_steps": 2_000_000, "normalize_rewards": False},
    },
    "fullyconv": {"all": {"envs": 32, "steps": 8, "lr": 1e-3, "discount": 0.9, "total_steps": 600_000}},
    "MoveToBeacon": {
        "all": {"discount": 0.9, "depth": 1, "total_steps": 600_000},
    },
    "CollectMineralShards": {
        "all": {"discount": 0.9, "depth": 1, "total_steps": 4_000_000},
    },
}
# fmt: on
