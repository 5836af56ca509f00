"""Trains on a private Ray, meddles with it on the way, and prints what it saw as JSON."""

import contextlib
import json

import numpy as np
import psutil

from agents import A2C
from runners.building import make_agent
from runners.loop import train
from runners.plan import make_plan
from runners.workers import Workers


def actors():
    return [each for each in psutil.Process().children(recursive=True) if "RolloutWorker" in " ".join(each.cmdline())]


plan = make_plan(A2C, {"map": ("MoveToBeacon",), "workers": 2, "total_steps": 200_000})
agent, seen = make_agent(plan), {"steps_per_update": set(), "games": set()}
with contextlib.closing(Workers(plan, agent)) as workers:
    from ray._raylet import AuthenticationMode, get_authentication_mode

    before = 0
    for report in train(agent, workers, plan.limits.total_steps):
        seen["steps_per_update"].add(report.env_steps - before)
        seen["games"] |= {episode.env for episode in report.episodes["MoveToBeacon"]}
        seen.setdefault("lengths", set()).update(episode.length for episode in report.episodes["MoveToBeacon"])
        before = report.env_steps
        if report.updates == 20:
            first = actors()
            first[0].kill()
    seen |= {"score": report.score, "survivors": len(set(first) & set(actors())), "actors": len(actors())}

    state, unbroken = workers.get_state(), workers.collect().rollouts[0]
    moved_on = workers.collect().rollouts[0]
    workers.set_state(state)
    for name, rollout in {"moved_on": moved_on, "restored": workers.collect().rollouts[0]}.items():
        seen[name] = np.array_equal(rollout.observations["units"], unbroken.observations["units"])

    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [connection for process in family for connection in process.net_connections()]
    seen["addresses"] = {end.ip.removeprefix("::ffff:") for each in sockets for end in (each.laddr, each.raddr) if end}
    seen["needs_token"] = get_authentication_mode() == AuthenticationMode.TOKEN
print(json.dumps(seen, default=sorted))
