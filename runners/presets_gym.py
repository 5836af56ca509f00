"""Presets for Gymnasium: by kind of task or by task, then for "all" agents or for one."""

from typing import Any

# fmt: off
GYM_PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "vector": {
        "all": {
            "total_steps": 1_000_000, "lr_schedule": "linear", "normalize_observations": True,
            "normalize_rewards": True,
        },
        # Standardising a small batch's advantages turns noise into full-sized steps once the task is solved.
        "a2c": {"envs": 64, "steps": 16, "lr": 3e-3, "ent_coef": 0.003, "normalize_advantages": False},
        "vpg": {"envs": 32, "steps": 64, "lr": 1e-2},
        "ppo": {"envs": 16, "steps": 128, "lr": 1e-3, "epochs": 8, "minibatches": 8},
        "dqn": {
            "envs": 16, "steps": 8, "lr": 1e-3, "hidden": 128, "batch_size": 128, "gradient_steps": 16, "n_step": 5,
            "dueling": True, "target_period": 256, "total_steps": 300_000,
        },
        "student": {"envs": 32, "steps": 8, "lr": 1e-2, "total_steps": 300_000, "normalize_rewards": False},
    },
    "continuous": {"a2c": {"lr": 1e-3, "ent_coef": 0}, "ppo": {"epochs": 10, "minibatches": 16}},
    "images": {
        "all": {"hidden": 256, "total_steps": 10_000_000, "activation": "relu"},
        "a2c": {"envs": 16, "steps": 5, "lr": 7e-4, "ent_coef": 0.01, "vf_coef": 0.25},
        "vpg": {"envs": 16, "steps": 64, "lr": 5e-4, "ent_coef": 0.01, "value_steps": 1},
        "ppo": {
            "envs": 16, "steps": 64, "lr": 5e-4, "ent_coef": 0.01, "epochs": 3, "minibatches": 4, "clip_range": 0.1,
        },
        "dqn": {
            "envs": 8, "steps": 4, "lr": 1e-4, "hidden": 256, "batch_size": 32, "gradient_steps": 8, "n_step": 3,
            "learning_starts": 20_000, "target_period": 2000, "epsilon_final": 0.01, "epsilon_share": 0.1,
            "total_steps": 2_000_000,
        },
        "student": {"envs": 16, "steps": 4, "lr": 5e-4, "total_steps": 1_000_000},
    },
    "atari": {"all": {"normalize_rewards": False, "save_seconds": 300}},  # its rewards come clipped
    "ALE/Pong": {"ppo": {"total_steps": 1_500_000, "lr": 7e-4, "minibatches": 8, "clip_range": 0.2, "discount": 0.98}},
    "CartPole-v1": {
        "a2c": {"total_steps": 500_000}, "vpg": {"total_steps": 300_000},
        "ppo": {
            "total_steps": 150_000, "envs": 32, "epochs": 6, "lr": 2e-3, "gae_lambda": 0.98,
            "normalize_advantages": False,
        },
        "dqn": {"total_steps": 50_000}, "student": {"total_steps": 150_000},
    },
    "Acrobot-v1": {
        "a2c": {"total_steps": 400_000, "envs": 32, "ent_coef": 0}, "ppo": {"total_steps": 200_000},
        "dqn": {"total_steps": 300_000, "gradient_steps": 12, "epsilon_final": 0.02},
    },
    "Pendulum-v1": {"all": {"discount": 0.95}, "ppo": {"total_steps": 150_000, "epochs": 8, "minibatches": 8}},
    "LunarLander-v3": {"all": {"discount": 0.995}, "ppo": {"total_steps": 400_000, "ent_coef": 0.005}},
}
# fmt: on
