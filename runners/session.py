"""One session of a run: it consumes the loop's reports into logs, evaluations and checkpoints."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from agents.base import Agent
from agents.checkpoint import Checkpoint, DamagedFileError, grouped, read_checkpoint, under
from runners.collector import Source
from runners.demonstrations import Demonstrations
from runners.diagnosis import log_health, profiled
from runners.display import Status, share_kept
from runners.logs import Logs
from runners.loop import Report, Scoreboard, train
from runners.plan import Plan
from runners.run_folder import RunFolder

LOG_POINTS = 300  # over the horizon, or more for a long one
LONGEST_LOG_GAP = 50_000
HEALTH_EVERY = 10  # log points, as --debug writes hundreds of curves


class Session:
    """Whatever is logged or chosen happens at set env steps, so a restored run does what an unbroken one would."""

    def __init__(
        self,
        plan: Plan,
        folder: RunFolder,
        agent: Agent,
        source: Source,
        references: dict[str, dict[str, float]],
        evaluate: Callable[[], dict[str, float]],
        started: float,
    ) -> None:
        self.plan, self.folder, self.agent, self.source, self.references = plan, folder, agent, source, references
        self._evaluate, self._started = evaluate, started
        self.board = Scoreboard(source.names, plan.config.envs)
        self._log_steps = max(1, min(plan.config.horizon // LOG_POINTS, LONGEST_LOG_GAP))
        self._log_marks: dict[str, Any] = {}
        self._best_rating = -float("inf")
        self._unsaved_best: Checkpoint | None = None
        self._saved_at = time.monotonic()
        self._warm_steps, self._warm_seconds = 0, defaultdict[str, float](float)
        self._warm_since: float | None = None
        self._health_logs = 0
        self.steps_per_second: float | None = None

    def restore(self, checkpoint: Checkpoint) -> None:
        self.source.set_state(under("source", checkpoint.arrays))
        self.board.set_state(under("scores", checkpoint.arrays))
        self._started -= checkpoint.header["seconds"]
        self._log_marks = checkpoint.header["logs"]
        if self.folder.best.exists():
            with contextlib.suppress(DamagedFileError):  # the next candidate then replaces it
                self._best_rating = read_checkpoint(self.folder.best).header["rating"]

    @property
    def seconds(self) -> float:
        """Over the run's whole life."""
        return time.monotonic() - self._started

    @property
    def settled_score(self) -> float | None:
        return self.board.score if self.board.is_full else None

    @property
    def limit_reached(self) -> str | None:
        return self.plan.limits.reached(self.agent.env_steps, self.seconds, self.settled_score)

    def run(self, should_stop: Callable[[Report], object]) -> Iterator[tuple[Report, bool]]:
        """Trains until a limit is met or `should_stop`, and saves. Yields each report, and whether it is the last."""
        agent, plan = self.agent, self.plan
        if not plan.restoring:
            self.folder.save("initial", agent.checkpoint(weights_only=True))
            self.save()
        late_columns = [
            "episode/reward",
            *self._task_values(dict.fromkeys(self.source.names, 0.0)),
            "evaluation/reward",
        ]
        late_columns += ["speed/steps_per_second", *(f"time_share/{name}" for name in ("env", "acting", "learning"))]
        logs = Logs(self.folder.logs, agent, self._log_marks, late_columns)
        reports: Any = train(agent, self.source, scoreboard=self.board)
        reports = profiled(reports, self.folder.logs) if plan.output.profile else reports
        with contextlib.closing(logs), contextlib.closing(reports):
            before = agent.env_steps
            for report in reports:
                self._time(report, report.env_steps - before)
                report, evaluation = self._with_evaluation(report, before)
                last = bool(should_stop(report) or self.limit_reached)
                self._record(report, logs, before, last, evaluation)
                if last or time.monotonic() - self._saved_at >= plan.saving.save_seconds:
                    self._log_marks = logs.marks()
                    self.save()
                yield report, last
                if last:
                    return
                before = report.env_steps

    def save(self) -> None:
        if self._unsaved_best:
            self.folder.save("best", self._unsaved_best)
            self._unsaved_best = None
        header, arrays = self.agent.checkpoint()
        header |= {"seconds": self.seconds, "logs": self._log_marks, "references": self.references}
        header |= {"backend": self.source.backend, "score": self.board.score, "settled_score": self.settled_score}
        arrays |= grouped("source", self.source.get_state()) | grouped("scores", self.board.get_state())
        self.folder.save("checkpoint", Checkpoint(header, arrays))
        self.folder.prune(self.plan.saving.keep)
        self._saved_at = time.monotonic()

    def status(self, report: Report) -> Status:
        limits, shares, left = self.plan.limits, [], []
        if limits.total_steps:
            shares.append(report.env_steps / limits.total_steps)
            left += [(limits.total_steps - report.env_steps) / self.steps_per_second] if self.steps_per_second else []
        if limits.max_minutes:
            shares.append(self.seconds / (60 * limits.max_minutes))
            left.append(60 * limits.max_minutes - self.seconds)
        progress, seconds_left = min(1.0, max(shares)) if shares else None, max(0.0, min(left)) if left else None
        return Status(report, self.seconds, progress, seconds_left, self.steps_per_second, self._time_shares())

    def _time(self, report: Report, steps: int) -> None:
        """The clock starts after the first update that learns, because that one compiles the graphs."""
        now = time.monotonic()
        if self._warm_since is None:
            self._warm_since = now if "loss/total" in report.metrics else None
            return
        self._warm_steps += steps
        for name, seconds in report.seconds.items():
            self._warm_seconds[name] += seconds
        self.steps_per_second = self._warm_steps / max(now - self._warm_since, 1e-9)

    def _time_shares(self) -> dict[str, float]:
        return {name: seconds / sum(self._warm_seconds.values()) for name, seconds in self._warm_seconds.items()}

    def _with_evaluation(self, report: Report, before: int) -> tuple[Report, dict[str, float]]:
        period = self.plan.checking.eval_steps
        if not period or not (_passed(period, before, report) or self.limit_reached):
            return report, {}
        scores = self._evaluate()
        if isinstance(self.source, Demonstrations):  # a clone plays no other episodes, so this is its score
            self.board.fill(scores)
            report = report._replace(score=self.board.score, scores=self.board.scores)
        return report, scores

    def _record(self, report: Report, logs: Logs, before: int, last: bool, evaluation: dict[str, float]) -> None:
        plan, values = self.plan, {}
        logs.episodes(report, self.seconds)
        if _passed(plan.saving.snapshot_steps, before, report):
            self.folder.save("snapshot", self.agent.checkpoint(weights_only=True))
        if evaluation:
            values["evaluation/reward"] = sum(evaluation.values()) / len(evaluation)
            self._consider_as_best(evaluation)
        if not (values or last or _passed(self._log_steps, before, report)) or report.env_steps == before:
            return
        # A few lucky episodes must not hold the title, so a part-filled window counts only when nothing else has.
        settled = self.board.is_full or (last and self._best_rating == -float("inf"))
        if report.score is not None:
            values["episode/reward"] = report.score
            if settled and not plan.checking.eval_steps:
                self._consider_as_best(report.scores)
        values |= self._task_values(report.scores) | report.metrics
        values |= {f"time_share/{name}": share for name, share in self._time_shares().items()}
        if self.steps_per_second:
            values["speed/steps_per_second"] = self.steps_per_second
        if isinstance(self.source, Demonstrations):
            values |= self.source.held_out(quickly=not last)
        logs.metrics(report, self.seconds, values)
        if plan.output.debug and "loss/total" in values:
            if self._health_logs == 0 and (graph := self.agent.training_graph()):
                logs.events.graph(graph)
            if last or self._health_logs % HEALTH_EVERY == 0:
                log_health(logs.events, self.agent, report)
            self._health_logs += 1

    def _task_values(self, scores: dict[str, float]) -> dict[str, float]:
        values = {}
        for name, score in scores.items():
            teacher = self.references[name].get("teacher")
            if len(self.references) > 1 or teacher is not None:
                values[f"tasks/{name}/reward"] = score
            if teacher is not None:
                values |= {f"tasks/{name}/teacher": teacher, f"tasks/{name}/kept": share_kept(score, teacher)}
        return values

    def _consider_as_best(self, scores: dict[str, float]) -> None:
        """Several tasks are rated by their shares of a reference score, so that large rewards do not decide alone."""
        ratings = []
        for name, score in scores.items():
            reference = self.references[name].get("teacher", self.references[name].get("scripted"))
            ratings.append(share_kept(score, reference) if len(scores) > 1 and reference else score)
        rating = sum(ratings) / len(ratings)
        if rating > self._best_rating:
            self._best_rating, self._unsaved_best = rating, self.agent.checkpoint(weights_only=True)
            self._unsaved_best.header.update(rating=rating, scores=scores, backend=self.source.backend)


def _passed(period: int | None, before: int, report: Report) -> bool:
    """Whether this update took the env steps past a multiple of `period`."""
    return period is not None and report.env_steps // period > before // period
