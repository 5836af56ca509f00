"""The process that PySC2 launches in place of the game. It serves one client, and ends when that client does."""

import argparse
import os
import signal
import socket
import sys
import threading

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve
from websockets.typing import Origin

from envs.workers import exit_with

LOOPBACK = {"127.0.0.1": socket.AF_INET, "localhost": socket.AF_INET, "::1": socket.AF_INET6}
MAX_REQUEST_BYTES = 64 * 2**20  # room for any map file, so that a wrong map is refused by name


def run(host: str, port: int) -> None:
    # Listening comes before the slow import, because a refused PySC2 waits a whole second to try again.
    listener = socket.create_server((host, port), family=LOOPBACK[host])
    from envs.sc2.standin.session import Session

    taken, finished = threading.Lock(), threading.Event()

    def talk(connection: ServerConnection) -> None:
        if not taken.acquire(blocking=False):
            connection.close(1013, "The stand-in already has a client.")
            return
        try:
            session = Session()
            while not session.has_quit:
                # PySC2 sends protobuf in text frames, which are not valid UTF-8.
                connection.send(session.answer(connection.recv(decode=False)))
        except ConnectionClosed:
            pass
        finally:
            finished.set()

    server = serve(
        talk,
        sock=listener,
        origins=[None, Origin(f"http://{f'[{host}]' if ':' in host else host}:{port}")],  # no web page may connect
        compression=None,
        ping_interval=None,  # a bot that pauses to learn answers no pings
        max_size=MAX_REQUEST_BYTES,
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    finished.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False, add_help=False)
    parser.add_argument("-listen", default="127.0.0.1", choices=LOOPBACK)
    parser.add_argument("-port", type=int, required=True)
    arguments, _ = parser.parse_known_args()  # the rest concern the game's window and data
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the bot's Ctrl-C needs no traceback from here
    if os.getppid():  # 0 for the first process of a container
        exit_with(os.getppid())
    try:
        run(arguments.listen, arguments.port)
    except OSError as error:
        sys.exit(f"The stand-in cannot listen on port {arguments.port}: {error.strerror}")
    os._exit(0)  # waits for no connection's thread


if __name__ == "__main__":
    main()
