from typing import Any

from django.db import models


class JsonBytesField(models.BinaryField):
    """JSON as `dumps` wrote it. It is fetched as text, since Postgres would send bytes as hex."""

    def select_format(self, compiler: Any, sql: str, params: Any) -> tuple[str, Any]:
        return f"convert_from({sql}, 'UTF8')", params

    def from_db_value(self, value: str | None, *_: Any) -> bytes | None:
        return None if value is None else value.encode()
