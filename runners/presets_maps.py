"""Presets for the minigames: by network or by map, then for "all" agents or for one."""

from typing import Any

# fmt: off
MAP_PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "macro": {
        "all": {"discount": 0.995},
        "dqn": {
            "envs": 64, "steps": 4, "n_step": 10, "target_period": 1024, "epsilon_share": 0.2, "epsilon_final": 0.1,
            "total_steps": 600_000,
        },
    },
    "units": {
        "all": {"total_steps": 10_000_000, "lr_schedule": "linear", "normalize_rewards": True, "clip_grads": 1.0},
        "a2c": {"envs": 128, "steps": 16, "lr": 3e-3, "ent_coef": 0.02, "ent_final": 0},
        "vpg": {"envs": 64, "steps": 32, "lr": 5e-3, "ent_coef": 0.02, "ent_final": 0, "value_steps": 1},
        "ppo": {"envs": 128, "steps": 32, "lr": 2e-3, "ent_coef": 0.02, "ent_final": 0, "epochs": 2, "minibatches": 4},
        "student": {"envs": 64, "steps": 4, "lr": 5e-3, "total_steps": 1_000_000, "normalize_rewards": False},
    },
    "fullyconv": {
        "all": {"envs": 32, "steps": 8, "lr": 1e-3, "discount": 0.9, "total_steps": 300_000},
        "a2c": {"lr": 1.5e-3, "ent_coef": 0.01, "argument_ent_coef": 0.003, "vf_coef": 0.1},
        "ppo": {"steps": 32, "argument_ent_coef": 0.005, "vf_coef": 0.1},
        "student": {"steps": 2, "lr": 4e-3, "total_steps": 8000},
    },
    "several maps": {
        "all": {"hidden": 96, "total_steps": 3_000_000},
        "student": {"steps": 2, "lr": 3e-3, "total_steps": 1_000_000},
    },
    "MoveToBeacon": {
        "all": {"discount": 0.9, "hidden": 32, "depth": 1, "relations": False, "total_steps": 300_000, "lr": 5e-3},
        "a2c": {"envs": 64},
        "vpg": {"total_steps": 500_000, "lr": 1e-2},
        "ppo": {"envs": 64},
    },
    "CollectMineralShards": {
        "all": {"discount": 0.95, "hidden": 32, "depth": 1, "relations": False, "total_steps": 4_000_000},
        "a2c": {"envs": 512, "threads": 2, "steps": 8, "lr": 6e-3, "ent_coef": 0.05, "argument_ent_coef": 0.03},
        "student": {"hidden": 64, "depth": 2, "relations": True, "total_steps": 400_000},
        "ppo": {
            "hidden": 64, "depth": 2, "relations": True, "discount": 0.985, "gae_lambda": 0.9, "lr": 3e-3,
            "ent_coef": 0.05, "argument_ent_coef": 0.01,
        },
    },
}
# fmt: on
