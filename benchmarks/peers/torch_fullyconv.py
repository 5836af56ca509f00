"""The `fullyconv` network and A2C's update in PyTorch, on the same simulator, with channels last as oneDNN prefers."""

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from benchmarks.peers.meters import Speed, serve
from envs.sc2.interface import FUNCTIONS, LAYER_PARTS, UNIT_TYPES, Action, Alliance
from envs.task import NETWORK_MINIMAP_LAYERS, NETWORK_SCREEN_LAYERS, Task

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CATEGORIES = {
    "visibility_map": (1, 2), "player_relative": tuple(Alliance), "unit_type": UNIT_TYPES, "selected": (1,),
    "camera": (1,),
}  # fmt: skip
LAYERS = {"screen": NETWORK_SCREEN_LAYERS, "minimap": NETWORK_MINIMAP_LAYERS}
PLAYER_FEATURES, OPTIONS, INDICES = 15, 7 * 5, 2 * 24
POINTS = (Action.SCREEN_X, Action.MINIMAP_X, Action.SCREEN2_X)


def channels(layers: torch.Tensor, names: tuple[str, ...]) -> torch.Tensor:
    planes = [
        layer[..., None] == torch.tensor(CATEGORIES[name], dtype=layer.dtype, device=DEVICE)
        if name in CATEGORIES
        else layer[..., None].float().log1p()
        for name, layer in zip(names, layers.unbind(1), strict=True)
    ]
    return torch.cat(planes, -1).float().permute(0, 3, 1, 2)


class FullyConv(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.towers = nn.ModuleDict()
        for part, width in (("screen", 8), ("minimap", 4)):
            inputs = sum(len(CATEGORIES.get(name, [0])) for name in LAYERS[part])
            self.towers[part] = nn.Sequential(
                nn.Conv2d(inputs, width, 1),
                nn.Conv2d(width, 16, 5, padding=2),
                nn.ReLU(inplace=True),
                nn.Conv2d(16, 32, 3, padding=1),
                nn.ReLU(inplace=True),
            )
        self.state = nn.Linear(64 * size**2 + PLAYER_FEATURES + len(FUNCTIONS), 256)
        self.heads = nn.Linear(256, 1 + len(FUNCTIONS) + OPTIONS + INDICES)
        self.pixels, self.scale = nn.Conv2d(64, 3, 1), 4 / size**2

    def forward(self, observation: dict[str, torch.Tensor]) -> tuple[list[Categorical], torch.Tensor]:
        maps = torch.cat([tower(channels(observation[part], LAYERS[part])) for part, tower in self.towers.items()], 1)
        player, available = observation["player"].float().log1p(), observation["available"]
        flat = maps.permute(0, 2, 3, 1).flatten(1) * self.scale
        player = nn.functional.pad(player, (0, PLAYER_FEATURES - player.shape[1]))
        state = self.state(torch.cat([flat, player, available.float()], 1)).relu()
        value, function, options, indices = self.heads(state).split([1, len(FUNCTIONS), OPTIONS, INDICES], 1)
        logits = [function.masked_fill(available == 0, -1e9), *self.pixels(maps).flatten(2).unbind(1), options, indices]
        return [Categorical(logits=each, validate_args=False) for each in logits], value[:, 0]


def train(job: dict, seed: int, meter: Speed) -> int:
    size, count, steps = job["screen_size"], job["envs"], job["steps"]
    task = Task(map="MoveToBeacon", screen_size=size, minimap_size=size)
    batch, network = task.make(count, task.interface(LAYER_PARTS)), FullyConv(size)
    network = network.to(DEVICE, memory_format=torch.channels_last)
    optimizer, env_steps = torch.optim.Adam(network.parameters(), 1.5e-3, eps=1e-5, fused=True), 0
    batch.reset(seed)

    def observe() -> dict[str, torch.Tensor]:
        return {name: torch.as_tensor(array, device=DEVICE) for name, array in batch.observation.items()}

    while True:
        observations, choices, outcomes = [], [], []
        with torch.no_grad():
            for _ in range(steps):
                observations.append(observe())
                choices.append(torch.stack([head.sample() for head in network(observations[-1])[0]], 1))
                chosen, actions = choices[-1].cpu().numpy(), np.zeros((count, len(Action)), np.int32)
                actions[:, Action.FUNCTION] = chosen[:, 0]
                for head, column in enumerate(POINTS, 1):
                    actions[:, column + 1], actions[:, column] = np.divmod(chosen[:, head], size)
                outcomes.append(batch.step(actions))
            returns = [network(observe())[1].cpu().numpy()]
        for step in reversed(outcomes):
            returns.append(step.rewards + 0.9 * returns[-1] * ~step.terminated)
        heads, values = network({name: torch.cat([each[name] for each in observations]) for name in observations[0]})
        errors = torch.as_tensor(np.concatenate(returns[:0:-1]), device=DEVICE) - values
        advantages = ((errors - errors.mean()) / (errors.std() + 1e-8)).detach()
        log_probs = sum(head.log_prob(taken) for head, taken in zip(heads, torch.cat(choices).T, strict=True))
        loss = -log_probs * advantages + 0.1 * errors.square() - 0.003 * sum(head.entropy() for head in heads)
        optimizer.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        env_steps += count * steps
        if meter.tick(env_steps, None, None):
            return sum(weight.numel() for weight in network.parameters())


if __name__ == "__main__":
    serve(train, torch.set_num_threads)
