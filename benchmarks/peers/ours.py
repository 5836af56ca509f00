"""Our side, run as the command line runs it, with logs and checkpoints. It also runs on older revisions."""

import tempfile

import numpy as np

from agents import Agent
from benchmarks.peers.meters import Race, Speed, serve
from runners import training
from runners.command import run_command


def train(job: dict, seed: int, meter: Speed | Race) -> int:
    flags = {name: tuple(value) if isinstance(value, list) else value for name, value in job["flags"].items()}
    kind, agents, random = Agent.kinds[flags.pop("agent")], [], np.random.default_rng(seed)

    def remember(agent: Agent, *arguments: object, **options: object) -> None:
        kind.__init__(agent, *arguments, **options)
        agents.append(agent)

    def policy(observations: np.ndarray) -> np.ndarray:
        agent = agents[0]
        decision = agent.decide(agent.spec.from_env(observations), None, None if agent.acts_greedily else random)
        return agent.spec.to_env(decision.actions)

    def watch(report: training.Report) -> bool:
        if "loss/total" not in report.metrics:
            return False
        if isinstance(meter, Speed) and report.updates == 1 and agents[0].spec.has_images:
            for replay in getattr(agents[0], "replays", {}).values():
                for ring in replay._observations.values():
                    ring |= 0  # takes the memory that a full replay would
        return meter.tick(report.env_steps, report.score, policy if "env" in flags else None)

    with tempfile.TemporaryDirectory() as root:
        flags |= {"seed": seed, "root": root} | ({"total_steps": 10**9} if isinstance(meter, Speed) else {})
        training.run_training(type(kind.__name__, (kind,), {"__init__": remember}), flags, watch)
    return agents[0].parameter_count


if __name__ == "__main__":
    run_command(lambda _: serve(train))
