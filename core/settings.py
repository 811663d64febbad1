"""Every setting, in one table. Each comes from the environment, else from `settings.toml` in the home."""

from __future__ import annotations

import os
import sys

from .errors import InvalidInput

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Mapping


# Every command loads this module, so it does without dataclasses, pathlib and typing.
SETTINGS: dict[str, tuple[str | int | bool | tuple[str, ...], str]] = {
    "home": ("", "The folder that holds all state. By default, `anchorline` in the platform's user data folder."),
    "url": ("", "A server to use in place of the one that starts by itself, such as `http://127.0.0.1:7777`."),
    "token": ("", "The bearer token that is sent to the server at `url`."),
    "public_url": ("", "The address at which people reach this server through a proxy."),
    "proxies": ((), "The addresses or networks of the proxies whose `X-Forwarded-For` is trusted."),
    "include": ((), "Index only the paths that match one of these gitignore-style patterns."),
    "exclude": ((), "Skip the paths that match one of these gitignore-style patterns."),
    "submodule_sources": (
        (),
        "The hosts, `HOST/OWNER` paths and folders from which every repository may read its submodules.",
    ),
    "precise": (True, "Run the precise pass in the background, unless `index` was told otherwise."),
    "embedding_model": (
        "Xenova/all-MiniLM-L6-v2",
        "An ONNX sentence model: its name on the Hugging Face hub, an absolute folder, or `none` to use no model.",
    ),
    "reranker_model": ("", "An ONNX cross-encoder that reorders what `recall` finds: a name on the hub, or a folder."),
    "traces_url": ("", "Where runs are sent as OpenTelemetry traces, such as `http://127.0.0.1:4318/v1/traces`."),
    "traces_headers": ((), "Headers to send with the traces, each as `Name=value`."),
    "redis_url": (
        "",
        "A Redis server, such as `redis://127.0.0.1:6379/0`. With one, `anchorline worker` indexes pushes.",
    ),
    "index_transcripts": (True, "Whether hooks index an agent's conversations, which stay private until shared."),
    "log_format": ("text", "How `serve` and `worker` write their logs: `text`, or `json` for one object to a line."),
    "processes": (
        0,
        "How many processes parse files. 0 means one for each core. One more may start while others are slow.",
    ),
    "idle_seconds": (1800, "A server that started by itself exits after this many seconds without work."),
    "audit_days": (0, "Entries of the audit log that are older than this many days are deleted. 0 keeps them all."),
    "overlay_seconds": (3600, "How many seconds the graph of a working tree or of `--at` is kept after its last use."),
}
FILE_NAME = "settings.toml"
_BOOLEANS = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}
_EXPECTED = {str: "text", int: "a whole number, 0 or more", bool: "true or false", tuple: "a list of patterns"}


class Settings:
    """The value of every setting, as an attribute. `SETTINGS` describes them."""

    home: str
    url: str
    token: str
    public_url: str
    proxies: tuple[str, ...]
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    submodule_sources: tuple[str, ...]
    precise: bool
    embedding_model: str
    reranker_model: str
    traces_url: str
    traces_headers: tuple[str, ...]
    redis_url: str
    index_transcripts: bool
    log_format: str
    processes: int
    idle_seconds: int
    audit_days: int
    overlay_seconds: int

    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        home = home_in(environment)
        path = os.path.join(home, FILE_NAME)
        saved = _read_file(path)
        for name, (default, _) in SETTINGS.items():
            if text := environment.get(variable(name)):
                value = _validate(_parse_variable(text, default), default, variable(name))
            else:
                value = _validate(saved.get(name, default), default, f"{name} in {path}")
            setattr(self, name, value)
        self.home = home


def variable(name: str) -> str:
    """Return the name of a setting's environment variable."""
    return f"ANCHORLINE_{name.upper()}"


def home_in(environment: Mapping[str, str]) -> str:
    """Return the real path of the home, without reading any other setting."""
    return os.path.realpath(os.path.expanduser(environment.get(variable("home")) or _default_home(environment)))


def _default_home(environment: Mapping[str, str]) -> str:
    if sys.platform == "darwin":
        return "~/Library/Application Support/anchorline"
    return os.path.join(environment.get("XDG_DATA_HOME") or "~/.local/share", "anchorline")


def _read_file(path: str) -> dict[str, object]:
    if not os.path.exists(path):
        return {}
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            saved = tomllib.loads(file.read())
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not in UTF-8.", "Save it with the encoding UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InvalidInput(f"{path} cannot be read: {error}.") from None
    known = sorted(SETTINGS.keys() - {"home"})
    if unknown := saved.keys() - known:
        raise InvalidInput(f"{path} names an unknown setting, {min(unknown)!r}.", f"It may set {', '.join(known)}.")
    return saved


def _parse_variable(text: str, default: object) -> object:
    """Convert a variable's text to the type of `default`. Text that does not fit is left for `_validate`."""
    if isinstance(default, bool):
        return _BOOLEANS.get(text.lower(), text)
    if isinstance(default, int):
        return int(text) if text.isdecimal() and len(text) < 10 else text
    if isinstance(default, tuple):
        return [part.strip() for part in text.split(",") if part.strip()]
    return text


def _validate(value: object, default: object, origin: str) -> object:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = tuple(value)
    if type(value) is not type(default) or (isinstance(value, int) and value < 0):
        raise InvalidInput(f"{origin} must be {_EXPECTED[type(default)]}.")
    return value
