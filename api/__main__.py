"""The server that a client starts. Its arguments are the home's lock, the listening socket, and the first route."""

import os
import socket
import sys

from ..core.settings import Settings
from ..indexer.pool import Pool
from .loading import loading_server


def main(lock: str, listener: str, route: str) -> None:
    for descriptor in (lock, listener):
        os.set_inheritable(int(descriptor), False)
    settings = Settings()
    pool = Pool(settings.processes)
    # The children import the parsers or the checkers while this process imports the rest.
    if route == "v1/index":
        pool.start()
    elif route == "v1/drift":
        pool.start("anchorline.service.documents.tasks")

    with loading_server():
        from ..service.home import Home
        from .server import refuse_waiting_clients, run_server

    listening = socket.socket(fileno=int(listener))
    try:
        run_server(Home(settings, pool), [listening], automatic=True)
    except Exception as error:
        refuse_waiting_clients(listening, error)
        pool.close()


main(*sys.argv[1:])
