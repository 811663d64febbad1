"""Runs and recalls as OpenTelemetry traces, which hold questions, tasks and ids, but no note's text."""

from __future__ import annotations

import os
import secrets
import tempfile
import time
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import urlsplit

from ...core.errors import InvalidInput
from ...core.settings import Settings
from ...memory.recall.runs import Run

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import SpanProcessor

Attributes = Mapping[str, str | float | Sequence[str]]

_SEND_SECONDS = 3
# Each of these tells the exporter which authorities to trust, and so takes precedence over git's.
_CERTIFICATE_VARIABLES = (
    "OTEL_EXPORTER_OTLP_CERTIFICATE",
    "OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
)


class Traces:
    """The sender of traces. OpenTelemetry's own thread sends them, and only logs a failure."""

    def __init__(self, settings: Settings) -> None:
        self._bundle = _certificate_bundle(settings.traces_url)
        self._sender = _sender(settings, self._bundle.name if self._bundle else None) if settings.traces_url else None

    def send_recall(self, run: Run | None, started: float, question: str, found: list[str], answerable: bool) -> None:
        attributes = {
            "input.value": question,
            "output.value": " ".join(found),
            "anchorline.answerable": answerable,
            "langfuse.observation.type": "retriever",
        }
        self._send("recall", run, started, attributes)

    def send_run(self, before: Run, after: Run, has_ended: bool, loaded: Sequence[str], helped: Sequence[str]) -> None:
        """Send what a run has spent since `before`, and the run itself if it has ended.

        A run that goes on after it has ended, as a conversation does, makes a new trace in the same session.
        """
        spent = {
            f"gen_ai.usage.{name}": getattr(after, name) - getattr(before, name)
            for name in ("input_tokens", "output_tokens", "cost")
            if getattr(after, name) > getattr(before, name)
        }
        if spent:
            about = {"gen_ai.request.model": after.model, "langfuse.observation.type": "generation"}
            self._send("usage", before, after.updated_at, spent | about)
        if has_ended:
            attributes = {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.agent.name": after.agent,
                "input.value": after.task,
                "output.value": after.outcome,
                "anchorline.notes.loaded": loaded,
                "anchorline.notes.helped": helped,
                "langfuse.observation.type": "agent",
            }
            began = before.ended_at or before.started_at
            self._send("run", before, began, attributes, failed=after.outcome == "failure")

    def close(self) -> None:
        if self._sender:
            self._sender.shutdown()
        if self._bundle:
            self._bundle.close()

    def _send(self, name: str, run: Run | None, started: float, attributes: Attributes, failed: bool = False) -> None:
        """Send one span. The span called `run` is the parent of the run's others."""
        if self._sender is None:
            return
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import ReadableSpan
        from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

        # A run's spans come from separate requests, perhaps across a restart, so its ids are derived and not kept.
        seed = ascii((run.owner, run.name, run.started_at, run.ended_at)).encode() if run else secrets.token_bytes()
        digest, sampled = blake2b(seed).digest(), TraceFlags(TraceFlags.SAMPLED)
        root = SpanContext(int.from_bytes(digest[:16]), int.from_bytes(digest[16:24]), False, sampled)
        child = run and name != "run" and SpanContext(root.trace_id, secrets.randbits(64), False, sampled)
        identity = {"session.id": run.name, "user.id": run.owner} if run else {}
        span = ReadableSpan(
            name,
            context=child or root,
            parent=root if child else None,
            resource=Resource({"service.name": "anchorline"}),
            attributes={key: value for key, value in {**attributes, **identity}.items() if value != ""},
            status=Status(StatusCode.ERROR if failed else StatusCode.UNSET),
            start_time=int(started * 1e9),
            end_time=time.time_ns(),
        )
        self._sender.on_end(span)


def _sender(settings: Settings, certificate_file: str | None) -> SpanProcessor:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    pairs = [header.partition("=") for header in settings.traces_headers]
    if not all(name.strip() and equals for name, equals, _ in pairs):
        raise InvalidInput("Each header in the setting traces_headers must be written as Name=value.")
    headers = {name.strip(): value.strip() for name, _, value in pairs}
    exporter = OTLPSpanExporter(settings.traces_url, certificate_file, headers=headers, timeout=_SEND_SECONDS)
    return BatchSpanProcessor(exporter)


def _certificate_bundle(url: str) -> IO[bytes] | None:
    """Return a temporary file of the usual authorities and git's, if git has any. The exporter takes only one file."""
    parts = urlsplit(url)
    if parts.scheme != "https" or any(name in os.environ for name in _CERTIFICATE_VARIABLES):
        return None
    import ssl

    import httpx

    from ...core.certificates import trusted_by_git, trusting

    if not os.path.isfile(file := trusted_by_git(f"https://{parts.netloc.rpartition('@')[2]}").file):
        return None
    usual = trusting(httpx.create_ssl_context()).get_ca_certs(binary_form=True)
    bundle = tempfile.NamedTemporaryFile(buffering=0)  # noqa: SIM115
    bundle.write("".join(map(ssl.DER_cert_to_PEM_cert, usual)).encode() + Path(file).read_bytes())
    return bundle
