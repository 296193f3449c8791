import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import reach_core.keys


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=256, unique=True, verbose_name="name")),
                ("spec", models.TextField(default="{}", editable=False)),
                ("sealed_secrets", models.TextField(blank=True, editable=False)),
                (
                    "revision",
                    models.CharField(default=reach_core.keys.new_id, editable=False, max_length=32),
                ),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="updated")),
                (
                    "suspended_reason",
                    models.TextField(blank=True, editable=False, verbose_name="suspended because"),
                ),
                (
                    "switched_off",
                    models.BooleanField(default=False, editable=False, verbose_name="switched off"),
                ),
                (
                    "audit_only_until",
                    models.DateTimeField(
                        editable=False, null=True, verbose_name="audit-only until"
                    ),
                ),
            ],
            options={
                "verbose_name": "agent",
                "verbose_name_plural": "agents",
                "ordering": ("name",),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="EndUser",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=256, unique=True, verbose_name="name")),
                ("spec", models.TextField(default="{}", editable=False)),
                ("sealed_secrets", models.TextField(blank=True, editable=False)),
                (
                    "revision",
                    models.CharField(default=reach_core.keys.new_id, editable=False, max_length=32),
                ),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="updated")),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "ordering": ("name",),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=256, unique=True, verbose_name="name")),
                ("spec", models.TextField(default="{}", editable=False)),
                ("sealed_secrets", models.TextField(blank=True, editable=False)),
                (
                    "revision",
                    models.CharField(default=reach_core.keys.new_id, editable=False, max_length=32),
                ),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="updated")),
            ],
            options={
                "verbose_name": "policy",
                "verbose_name_plural": "policies",
                "ordering": ("name",),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AgentKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "last_characters",
                    models.CharField(editable=False, max_length=4, verbose_name="ends with"),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                (
                    "revoked_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="revoked"),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="policies.agent",
                        verbose_name="agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "key",
                "verbose_name_plural": "keys",
            },
        ),
        migrations.CreateModel(
            name="StaffToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "last_characters",
                    models.CharField(editable=False, max_length=4, verbose_name="ends with"),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="staff",
                    ),
                ),
            ],
            options={
                "verbose_name": "staff token",
                "verbose_name_plural": "staff tokens",
            },
        ),
    ]
