"""One trace from trigger to notice. Its `traceparent` is stored with each row on the way."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_TRACEPARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_PROPAGATOR = TraceContextTextMapPropagator()
_NO_SPAN = nullcontext(trace.INVALID_SPAN)

_tracer: trace.Tracer | None = None


def configure(service: str) -> Callable[[], None]:
    """Export spans if `OTEL_*` names a receiver. Returns the call that sends the last ones."""
    global _tracer
    is_disabled = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    if is_disabled or not any(map(os.environ.get, _ENDPOINTS)):
        return lambda: None

    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    name = os.environ.get("OTEL_SERVICE_NAME", f"rota-{service}")
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    _tracer = provider.get_tracer("rota")
    return provider.shutdown


def span(
    name: str, parent: str | None = None, **attributes: Any
) -> AbstractContextManager[trace.Span]:
    """A span under that traceparent, or else under the current span."""
    if _tracer is None:
        return _NO_SPAN
    # An exception's text can quote a URL or a prompt.
    return _tracer.start_as_current_span(
        name,
        _context(parent),
        attributes={f"rota.{k}": v for k, v in attributes.items() if v is not None},
        record_exception=False,
        set_status_on_exception=False,
    )


def mark(name: str, parent: str | None = None, **attributes: Any) -> str | None:
    """Record a moment as a span, and return the traceparent for what follows from it."""
    if _tracer is None:
        return parent if parent and _TRACEPARENT.fullmatch(parent) else None
    with span(name, parent, **attributes):
        return current()


def current() -> str | None:
    if _tracer is None:
        return None
    carrier: dict[str, str] = {}
    _PROPAGATOR.inject(carrier)
    return carrier.get("traceparent")


def _context(parent: str | None) -> Context | None:
    return _PROPAGATOR.extract({"traceparent": parent}) if parent else None
