"""What every command does around its work: a quiet start, one-line errors, and an orderly stop."""

import contextlib
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn
from unittest import mock

from agents.lazy import import_tensorflow
from envs.errors import UserError
from runners.graph_cache import use_graph_cache

# Leaves only matrix products to the YNNPACK library, whose sums over units are several times slower than XLA's own.
_OWN_REDUCTIONS = "--xla_cpu_experimental_ynn_fusion_type=individual_dot"


def run_command(main: Callable[[Sequence[str]], int | None]) -> NoReturn:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show must not end a run
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that games are closed on the way out
    try:
        code = main(sys.argv[1:])
        sys.stdout.flush()  # a closed pipe would otherwise be found at exit, outside this block
        sys.exit(code)
    except UserError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Lower --envs, --steps or --screen_size.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)


def _fail(message: str, code: int = 1) -> NoReturn:
    print("error:", " ".join(message.split()), file=sys.stderr)
    sys.exit(code)


def start_tensorflow(*, one_thread: bool = False) -> None:
    """Imports TensorFlow. Its native code chatters before it reads any log setting, so stderr is shut meanwhile."""
    if "tensorflow" in sys.modules:
        return
    use_graph_cache()
    sys.stderr.flush()
    saved = os.dup(2)
    gc.disable()  # the import makes a million objects that all stay, and scanning them would only slow it
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        tf = import_tensorflow()
        tf.get_logger().setLevel("ERROR")
        if one_thread and "TF_NUM_INTRAOP_THREADS" not in os.environ:
            tf.config.threading.set_intra_op_parallelism_threads(1)
        # XLA reads its flags once, here. They are then taken back, as an env's own JAX might not know them.
        with mock.patch.dict(os.environ, XLA_FLAGS=f"{_OWN_REDUCTIONS} {os.environ.get('XLA_FLAGS', '')}"):
            tf.function(lambda: tf.constant(0), jit_compile=True, autograph=False)()
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        gc.freeze()
        gc.unfreeze()  # which leaves them in the oldest generation, unscanned
        gc.enable()


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Notes Ctrl-C and SIGTERM in a list, so that the caller can stop between updates. A second one stops at once."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    # Only the main thread gets signals, and a sweep's trial runs in another.
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
