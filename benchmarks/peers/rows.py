"""What is compared. The peers' tuned settings are those of rl-baselines3-zoo, except on MoveToBeacon."""

from typing import NamedTuple


class Row(NamedTuple):
    title: str
    target: float  # how many times as fast we mean to be
    ours: dict  # an agent and its flags
    peers: dict[str, dict]  # the likeliest to be fastest first, as it then cuts the others short
    score: float | None = None  # the row times the way to this score, or else counts steps
    seeds: int = 5


CARTPOLE, PONG, BEACON = "CartPole-v1", "PongNoFrameskip-v4", "MoveToBeacon"
SB3, LENT, BEFORE = "stable-baselines3", "stable-baselines3 on our vector env", "before"

# fmt: off
_PLAIN = {"normalize_observations": False, "normalize_rewards": False, "lr_schedule": "constant"}
_A2C = _PLAIN | {"agent": "a2c", "optimizer": "rmsprop", "lr": 7e-4, "gae_lambda": 1.0, "normalize_advantages": False}
_DQN = _PLAIN | {"agent": "dqn", "double": False, "dueling": False, "n_step": 1, "epsilon_share": 1e-12}

_ZOO_PPO = {
    "algorithm": "PPO", "env": CARTPOLE, "envs": 8, "steps": 100_000, "falling": ["learning_rate", "clip_range"],
    "settings": {
        "n_steps": 32, "batch_size": 256, "n_epochs": 20, "gamma": 0.98, "gae_lambda": 0.8, "learning_rate": 1e-3,
        "clip_range": 0.2,
    },
}
_ZOO_DQN = {
    "algorithm": "DQN", "env": CARTPOLE, "envs": 1, "steps": 50_000,
    "settings": {
        "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000,
        "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128, "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04, "policy_kwargs": {"net_arch": [256, 256]},
    },
}
_PONG_A2C = {
    "algorithm": "A2C", "env": PONG, "envs": 16, "settings": {"n_steps": 5, "ent_coef": 0.01, "vf_coef": 0.25},
}
_PONG_DQN = {
    "algorithm": "DQN", "env": PONG, "envs": 8,
    "settings": {
        "batch_size": 32, "buffer_size": 100_000, "learning_starts": 0, "target_update_interval": 1000,
        "train_freq": 4, "gradient_steps": 8, "exploration_fraction": 1e-12, "exploration_final_eps": 0.01,
        "optimize_memory_usage": True, "replay_buffer_kwargs": {"handle_timeout_termination": False},
    },
}
_BEACON_PPO = {
    "algorithm": "PPO", "env": BEACON, "envs": 64, "steps": 700_000, "falling": ["learning_rate"], "vector": "ours",
    "settings": {
        "n_steps": 32, "batch_size": 512, "n_epochs": 3, "learning_rate": 5e-3, "gamma": 0.85, "gae_lambda": 0.9,
        "ent_coef": 0.003,
    },
}
_BEACON_A2C = _BEACON_PPO | {
    "algorithm": "A2C", "steps": 2_000_000, "outclassed": True,
    "settings": {
        "n_steps": 16, "learning_rate": 3e-3, "gamma": 0.9, "gae_lambda": 0.95, "normalize_advantage": True,
        "ent_coef": 0.01, "use_rms_prop": False,
    },
}


def _both(job: dict) -> dict[str, dict]:
    return {"SBX": job | {"library": "sbx"}, SB3: job}


def _cartpole_a2c(envs: int, steps: int, overlap: bool) -> Row:
    job = {"algorithm": "A2C", "env": CARTPOLE, "envs": envs, "settings": {"n_steps": steps}}
    ours = _A2C | {"env": [CARTPOLE], "envs": envs, "steps": steps, "ent_coef": 0.0, "overlap": overlap}
    return Row(f"CartPole A2C, {envs} x {steps}", 3, ours, {SB3: job, LENT: job | {"vector": "ours"}})


def _fullyconv(size: int) -> Row:
    shape = {"screen_size": size, "envs": 32, "steps": 8}
    ours = {"agent": "a2c", "map": [BEACON], "network": "fullyconv", **shape}
    return Row(f"`fullyconv` A2C, screen {size}", 3, ours, {"PyTorch": {"worker": "torch_fullyconv", **shape}})


def _pong(job: dict) -> dict[str, dict]:
    return {SB3: job, f"{SB3} in processes": job | {"vector": "processes"}, LENT: job | {"vector": "ours"}}


_SHARDS = {"agent": "a2c", "map": ["CollectMineralShards"]}
ROWS = {
    "cartpole-a2c-small": _cartpole_a2c(8, 5, overlap=False),
    "cartpole-a2c-large": _cartpole_a2c(64, 16, overlap=True),
    "cartpole-ppo-steps": Row("CartPole PPO", 2, _PLAIN | {
        "agent": "ppo", "env": [CARTPOLE], "envs": 8, "steps": 32, "epochs": 20, "minibatches": 1, "discount": 0.98,
        "gae_lambda": 0.8, "lr": 1e-3, "normalize_advantages": True, "overlap": True,
    }, _both(_ZOO_PPO)),
    "cartpole-dqn-steps": Row("CartPole DQN", 2, _DQN | {
        "env": [CARTPOLE], "envs": 1, "steps": 256, "hidden": 256, "batch_size": 64, "gradient_steps": 128,
        "lr": 2.3e-3, "target_period": 10, "epsilon_final": 0.04, "overlap": True,
    }, _both(_ZOO_DQN | {"settings": _ZOO_DQN["settings"] | {"exploration_fraction": 1e-12}})),
    **{f"fullyconv-{size}": _fullyconv(size) for size in (16, 32, 64)},
    "pong-a2c": Row("Pong A2C", 2, _A2C | {
        "env": [PONG], "envs": 16, "steps": 5, "hidden": 512, "overlap": True,
    }, _pong(_PONG_A2C)),
    "pong-dqn": Row("Pong DQN", 2, _DQN | {
        "env": [PONG], "envs": 8, "steps": 4, "hidden": 512, "batch_size": 32, "gradient_steps": 8,
        "learning_starts": 0, "target_period": 1000, "replay_size": 100_000,
    }, _pong(_PONG_DQN)),
    "cartpole-ppo-score": Row("CartPole PPO to 475", 2, {"agent": "ppo", "env": [CARTPOLE]}, _both(_ZOO_PPO), 475),
    "cartpole-dqn-score": Row("CartPole DQN to 475", 2, {"agent": "dqn", "env": [CARTPOLE]}, _both(_ZOO_DQN), 475),
    "beacon": Row(
        "MoveToBeacon to 25", 10, {"agent": "a2c", "map": [BEACON]},
        {f"{SB3} PPO": _BEACON_PPO, f"{SB3} A2C": _BEACON_A2C}, 25,
    ),
    "shards": Row("CollectMineralShards to 90", 1, _SHARDS, {BEFORE: {"worker": "ours", "flags": _SHARDS}}, 90, 3),
}
# fmt: on
