"""Logs, metrics and traces. The OpenTelemetry SDK reads the other OTEL_ variables."""

import logging
import os

from django.core.exceptions import ImproperlyConfigured

LEAST_METRICS_TOKEN_CHARACTERS = 16


def _word(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


_level = _word("REACH_LOG_LEVEL") or "info"
if _level not in ("debug", "info", "warning", "error"):
    raise ImproperlyConfigured(
        f"REACH_LOG_LEVEL must be debug, info, warning or error, not {_level!r}."
    )
REACH_LOG_LEVEL = logging.getLevelNamesMapping()[_level.upper()]

REACH_METRICS_TOKEN = os.environ.get("REACH_METRICS_TOKEN", "").strip()
if 0 < len(REACH_METRICS_TOKEN) < LEAST_METRICS_TOKEN_CHARACTERS:
    raise ImproperlyConfigured(
        f"REACH_METRICS_TOKEN must be at least {LEAST_METRICS_TOKEN_CHARACTERS} characters."
    )

_endpoint = _word("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or _word("OTEL_EXPORTER_OTLP_ENDPOINT")
_exporters = _word("OTEL_TRACES_EXPORTER") or ("otlp" if _endpoint else "")
REACH_EXPORTS_SPANS = "otlp" in _exporters and _word("OTEL_SDK_DISABLED") != "true"
REACH_OTLP_PROTOCOL = (
    _word("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
    or _word("OTEL_EXPORTER_OTLP_PROTOCOL")
    or "http/protobuf"
)
