"""TensorBoard events of one session of a run. The x axis is env steps."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
from tensorboard.summary.writer.record_writer import RecordWriter


class EventLog:
    """Opens with a START just past the restored step, which makes TensorBoard drop any later points that it holds."""

    def __init__(self, folder: Path, env_steps: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # TensorBoard reads files in order of name, so a name must sort last even after the clock was set back.
        stamps = [path.name.split(".")[3] for path in folder.glob("events.out.tfevents.*.rallypoint")]
        stamp = max([int(time.time()), *(int(stamp) + 1 for stamp in stamps if stamp.isdigit())])
        self.path = folder / f"events.out.tfevents.{stamp:010d}.rallypoint"
        self._writer = RecordWriter(self.path.open("xb", buffering=0))
        self._write(file_version="brain.Event:2")
        # A fresh run needs a START too, because TensorBoard ignores the first that it sees.
        self._write(step=env_steps + 1, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, env_steps: int, values: Mapping[str, float]) -> None:
        points = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
        self._write(step=env_steps, summary=Summary(value=points))

    def histogram(self, env_steps: int, tag: str, values: np.ndarray) -> None:
        finite = np.asarray(values, np.float64)[np.isfinite(values)]
        if finite.size:
            counts, edges = np.histogram(finite, 30)
            histogram = HistogramProto(
                min=finite.min(), max=finite.max(), num=finite.size, sum=finite.sum(),
                sum_squares=np.square(finite).sum(), bucket_limit=edges[1:], bucket=counts,
            )  # fmt: skip
            self._write(step=env_steps, summary=Summary(value=[Summary.Value(tag=tag, histo=histogram)]))

    def graph(self, graph_def: bytes) -> None:
        self._write(graph_def=graph_def)

    def close(self) -> None:
        self._writer.close()

    def _write(self, **fields: Any) -> None:
        self._writer.write(Event(wall_time=time.time(), **fields).SerializeToString())
