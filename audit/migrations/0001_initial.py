import django.contrib.postgres.fields
import django.db.models.functions.datetime
from django.db import migrations, models

import audit.constraints


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Baseline",
            fields=[
                ("agent", models.TextField(primary_key=True, serialize=False)),
                ("learnt_on", models.DateField()),
                ("habits_json", models.BinaryField(null=True)),
                ("memory_json", models.BinaryField(default=b"{}")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ChainHead",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.BigIntegerField(default=0)),
                ("hash", models.BinaryField(default=b"")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Unchained",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("entry", models.BinaryField()),
                (
                    "written_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                (
                    "seq",
                    models.BigIntegerField(
                        primary_key=True, serialize=False, verbose_name="number"
                    ),
                ),
                ("record_id", models.UUIDField(unique=True)),
                ("kind", models.TextField(verbose_name="kind")),
                ("at", models.DateTimeField(verbose_name="time")),
                ("call_id", models.TextField(blank=True, verbose_name="call")),
                ("trace_id", models.TextField(blank=True, verbose_name="trace")),
                ("parent_id", models.TextField(blank=True, verbose_name="parent call")),
                ("agent", models.TextField(blank=True, verbose_name="agent")),
                ("user", models.TextField(blank=True, verbose_name="user")),
                ("tool_id", models.TextField(blank=True, verbose_name="tool")),
                ("tool_ref", models.BigIntegerField(default=0)),
                ("status", models.TextField(blank=True, verbose_name="status")),
                ("error_code", models.TextField(blank=True, verbose_name="error")),
                ("duration_ms", models.BigIntegerField(default=0, verbose_name="duration (ms)")),
                ("body", models.TextField()),
                ("key_name", models.TextField()),
                ("hash", models.BinaryField()),
            ],
            options={
                "verbose_name": "audit record",
                "verbose_name_plural": "audit records",
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["trace_id"], name="audit_record_trace"),
                    models.Index(fields=["at"], name="audit_record_at"),
                    models.Index(fields=["agent", "at"], name="audit_record_agent"),
                    models.Index(fields=["tool_id", "at"], name="audit_record_tool"),
                    models.Index(
                        condition=models.Q(("user", ""), _negated=True),
                        fields=["user", "at"],
                        name="audit_record_user",
                    ),
                    models.Index(
                        condition=models.Q(("kind", "call"), _negated=True),
                        fields=["kind", "at"],
                        name="audit_record_kind",
                    ),
                    models.Index(
                        condition=models.Q(("status", "success"), _negated=True),
                        fields=["status", "at"],
                        name="audit_record_status",
                    ),
                    models.Index(
                        condition=models.Q(("kind", "call"), _negated=True),
                        fields=["call_id"],
                        name="audit_record_call",
                    ),
                ],
                "constraints": [audit.constraints.AppendOnly(name="audit_record_append_only")],
            },
        ),
        migrations.CreateModel(
            name="Rollup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "span",
                    models.IntegerField(choices=[(60, "Minute"), (3600, "Hour"), (86400, "Day")]),
                ),
                ("start", models.DateTimeField()),
                ("agent", models.TextField()),
                ("tool_ref", models.BigIntegerField()),
                ("tool_id", models.TextField(blank=True)),
                ("calls", models.BigIntegerField()),
                ("successes", models.BigIntegerField()),
                ("errors", models.BigIntegerField()),
                ("denials", models.BigIntegerField()),
                ("result_bytes", models.BigIntegerField()),
                (
                    "latencies",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), size=None
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["tool_ref", "span", "start"], name="audit_rollup_tool")
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("span", "start", "agent", "tool_ref"), name="audit_rollup_key"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Total",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("metric", models.TextField()),
                ("labels", models.TextField()),
                ("value", models.FloatField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("metric", "labels"), name="audit_total_series")
                ],
            },
        ),
    ]
