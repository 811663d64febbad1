"""The conditions under which the server's modules load soonest."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_server() -> Iterator[None]:
    """Speed up the block that imports the server, in a process that does nothing else."""
    gc.disable()  # Importing makes many objects and no garbage.
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True  # FastAPI defines dozens of models, and we use none of them.
    yield
    gc.freeze()
    gc.enable()
