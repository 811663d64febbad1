"""The Python SDK. It needs only the standard library, and must load fast, since every command starts with it."""

from .methods import Client

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from .async_methods import AsyncClient
else:

    def __getattr__(name: str) -> type:
        if name != "AsyncClient":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .async_methods import AsyncClient  # asyncio is slow to load.

        return AsyncClient


__all__ = ["AsyncClient", "Client"]
