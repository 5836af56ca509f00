"""Presets for the minigames: by network or by map, then for "all" agents or for one."""

from typing import Any

# fmt: off
_ECONOMY = {
    "hidden": 48, "discount": 0.97, "gae_lambda": 0.8, "ent_coef": 0.01, "argument_ent_coef": 0.005, "floor_coef": 0.02,
}
MAP_PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "macro": {
        "all": {"discount": 0.995},
        "dqn": {
            "envs": 64, "steps": 4, "n_step": 10, "target_period": 1024, "epsilon_share": 0.2, "epsilon_final": 0.1,
            "total_steps": 600_000,
        },
    },
    "units": {
        "all": {
            "total_steps": 1_500_000, "lr_schedule": "linear", "normalize_rewards": True, "clip_grads": 1.0, "depth": 1,
            "lr": 5e-3, "ent_coef": 0.02, "ent_final": 0,
        },
        "a2c": {"envs": 128, "steps": 8, "total_steps": 600_000},
        "vpg": {"envs": 64, "steps": 32, "value_steps": 1},
        # Games cost less than gradients, so each step is learned from once.
        "ppo": {"envs": 256, "steps": 16, "epochs": 1, "minibatches": 4},
        "student": {"envs": 64, "steps": 4, "depth": 2, "total_steps": 800_000, "normalize_rewards": False},
    },
    "fullyconv": {
        "all": {"envs": 32, "steps": 8, "lr": 1e-3, "discount": 0.9, "total_steps": 300_000},
        "a2c": {"lr": 1.5e-3, "ent_coef": 0.01, "argument_ent_coef": 0.003, "vf_coef": 0.1},
        "ppo": {"steps": 32, "epochs": 2, "argument_ent_coef": 0.005, "vf_coef": 0.1},
        "student": {"steps": 2, "lr": 4e-3, "total_steps": 8000},
    },
    "several maps": {
        "all": {"hidden": 96, "depth": 2, "lr": 3e-3},
        "student": {"steps": 2},
    },
    "MoveToBeacon": {
        "all": {"discount": 0.9, "hidden": 32, "relations": False, "total_steps": 300_000},
        "a2c": {"envs": 64, "steps": 16},
        "vpg": {"total_steps": 500_000, "lr": 1e-2},
        "ppo": {"envs": 64, "steps": 32, "epochs": 2},
        "student": {"depth": 1, "total_steps": 200_000},
    },
    "CollectMineralShards": {
        "all": {"discount": 0.97},
        "a2c": {
            "envs": 512, "overlap": True, "hidden": 32, "relations": False, "discount": 0.95, "lr": 6e-3,
            "ent_coef": 0.05, "argument_ent_coef": 0.03, "total_steps": 4_000_000,
        },
        "student": {"total_steps": 200_000},
        "ppo": {
            "gae_lambda": 0.8, "ent_coef": 0.01, "floor_coef": 0.04, "split_reward": 0.4, "shaping_final": 0,
        },
    },
    "FindAndDefeatZerglings": {
        "all": {
            "fading_steps": 300, "discount": 0.96, "gae_lambda": 0.7, "ent_coef": 0.005, "argument_ent_coef": 0.001,
            "floor_coef": 0.01, "ent_final": 0.1, "search_reward": 0.7, "chase_reward": 0.6, "camera_reward": 0.1,
        },
        "ppo": {"steps": 32, "minibatches": 8, "total_steps": 5_000_000},
        "student": {"fading_steps": 0},  # the scripted teacher reads the minimap as it is
    },
    "DefeatRoaches": {
        # More entropy on clicks settles on attacking the ground, which never focuses fire.
        "all": {"discount": 0.98, "gae_lambda": 0.8, "ent_coef": 0.01, "argument_ent_coef": 0.003, "floor_coef": 0.02},
        # The shaping stays, as discounting alone favours the quick frontal attack. A weaker floor lets attacks die out.
        "ppo": {
            "discount": 0.99, "gae_lambda": 0.85, "ent_coef": 0.005, "floor_coef": 0.04, "lr": 4e-3,
            "health_reward": 15, "flank_reward": 300, "total_steps": 4_000_000,
        },
    },
    "DefeatZerglingsAndBanelings": {
        # Most steps back are fatal, so only a strong floor keeps the agent trying until it finds the right one.
        "all": {
            "discount": 0.95, "gae_lambda": 0.7, "ent_coef": 0.05, "argument_ent_coef": 0, "floor_coef": 0.3,
            "health_reward": 20,
        },
    },
    "CollectMineralsAndGas": {
        "all": {**_ECONOMY, "growth_reward": 30},
        "ppo": {"minibatches": 8, "total_steps": 1_000_000},
    },
    "BuildMarines": {
        "all": {**_ECONOMY, "growth_reward": 0.5, "barracks_reward": 8},
        "ppo": {"minibatches": 8, "total_steps": 800_000},
    },
}
# fmt: on
