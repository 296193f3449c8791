import django.db.models.deletion
from django.db import migrations, models

import executor.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("registry", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CallEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.IntegerField()),
                ("outcome_json", executor.models.fields.JsonBytesField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="DurableCall",
            fields=[
                (
                    "id",
                    models.CharField(
                        max_length=32, primary_key=True, serialize=False, verbose_name="call"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("awaiting_approval", "awaiting approval"),
                            ("queued", "queued"),
                            ("sending", "sending"),
                            ("waiting", "waiting"),
                            ("ended", "ended"),
                        ],
                        max_length=20,
                        verbose_name="state",
                    ),
                ),
                ("call_json", executor.models.fields.JsonBytesField()),
                ("outcome_json", executor.models.fields.JsonBytesField(null=True)),
                ("status", models.CharField(blank=True, max_length=20, verbose_name="status")),
                ("agent", models.TextField(verbose_name="agent")),
                ("user", models.TextField(blank=True, verbose_name="user")),
                ("tool_id", models.TextField(verbose_name="tool")),
                ("tool_ref", models.BigIntegerField()),
                ("trace_id", models.TextField(verbose_name="trace")),
                ("queue", models.TextField()),
                ("idempotency_key", models.TextField(null=True)),
                ("approval_key", models.TextField(null=True)),
                ("lock", models.TextField(blank=True)),
                ("after", models.TextField(blank=True)),
                ("worker", models.TextField(blank=True)),
                ("status_url", models.TextField(blank=True)),
                ("sealed_secrets", models.TextField(blank=True)),
                ("waits_for", models.TextField(blank=True, verbose_name="waits for")),
                ("decided_by", models.TextField(blank=True, verbose_name="decided by")),
                ("note", models.TextField(blank=True, verbose_name="note")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="made")),
                ("due_at", models.FloatField(null=True)),
                ("ended_at", models.DateTimeField(null=True, verbose_name="ended")),
            ],
            options={
                "verbose_name": "call",
                "verbose_name_plural": "calls",
                "permissions": (
                    ("resolve_call", "Can record what really happened to an unknown write"),
                ),
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Lock",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("holder", models.CharField(max_length=32)),
                ("expires_at", models.FloatField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("email", models.TextField(blank=True)),
                ("message_json", models.BinaryField()),
                ("attempts", models.IntegerField(default=0)),
                ("due_at", models.FloatField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ShelvedResult",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("standing_json", executor.models.fields.JsonBytesField()),
                ("shelved_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Workflow",
            fields=[],
            options={
                "verbose_name": "workflow",
                "verbose_name_plural": "workflows",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("registry.tool",),
        ),
        migrations.CreateModel(
            name="WorkflowRun",
            fields=[
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="executor.durablecall",
                    ),
                ),
                ("progress_json", executor.models.fields.JsonBytesField()),
            ],
            options={
                "verbose_name": "workflow run",
                "verbose_name_plural": "workflow runs",
                "default_permissions": ("view", "change"),
            },
        ),
        migrations.AddIndex(
            model_name="durablecall",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="call_due"
            ),
        ),
        migrations.AddIndex(
            model_name="durablecall",
            index=models.Index(
                condition=models.Q(("state", "queued")),
                fields=["lock", "created_at"],
                name="call_turn",
            ),
        ),
        migrations.AddIndex(
            model_name="durablecall",
            index=models.Index(fields=["ended_at"], name="call_ended"),
        ),
        migrations.AddIndex(
            model_name="durablecall",
            index=models.Index(
                condition=models.Q(("status", "unknown")), fields=["ended_at"], name="call_unknown"
            ),
        ),
        migrations.AddConstraint(
            model_name="durablecall",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__isnull", False)),
                fields=("idempotency_key",),
                name="call_idempotency_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="durablecall",
            constraint=models.UniqueConstraint(
                condition=models.Q(("approval_key__isnull", False)),
                fields=("approval_key",),
                name="call_approval_key",
            ),
        ),
        migrations.AddField(
            model_name="callevent",
            name="call",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="events",
                to="executor.durablecall",
            ),
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[],
            options={
                "verbose_name": "approval",
                "verbose_name_plural": "approvals",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("executor.durablecall",),
        ),
        migrations.CreateModel(
            name="UnknownWrite",
            fields=[],
            options={
                "verbose_name": "unknown write",
                "verbose_name_plural": "unknown writes",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("executor.durablecall",),
        ),
        migrations.AddConstraint(
            model_name="callevent",
            constraint=models.UniqueConstraint(fields=("call", "number"), name="call_event_number"),
        ),
    ]
