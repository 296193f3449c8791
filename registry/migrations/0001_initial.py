import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import reach_core.keys


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ConfigVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token", models.CharField(default=reach_core.keys.new_id, max_length=32)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Connector",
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
                "verbose_name": "connector",
                "verbose_name_plural": "connectors",
                "ordering": ("name",),
                "permissions": (("use_connector", "Can make tools on this connector"),),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Credential",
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
                "verbose_name": "credential",
                "verbose_name_plural": "credentials",
                "ordering": ("name",),
                "permissions": (("use_credential", "Can send this credential to an address"),),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LanguageModel",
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
                "verbose_name": "model",
                "verbose_name_plural": "models",
                "ordering": ("name",),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tool",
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
                    "description",
                    models.TextField(blank=True, editable=False, verbose_name="description"),
                ),
                ("action", models.CharField(editable=False, max_length=16, verbose_name="action")),
                ("resource", models.TextField(blank=True, editable=False, verbose_name="resource")),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        default=list,
                        editable=False,
                        size=None,
                        verbose_name="tags",
                    ),
                ),
                (
                    "visibility",
                    models.CharField(editable=False, max_length=16, verbose_name="visibility"),
                ),
                ("type", models.TextField(editable=False, verbose_name="type")),
                (
                    "connector",
                    models.TextField(blank=True, editable=False, verbose_name="connector"),
                ),
                (
                    "switched_off",
                    models.BooleanField(default=False, editable=False, verbose_name="switched off"),
                ),
            ],
            options={
                "verbose_name": "tool",
                "verbose_name_plural": "tools",
                "ordering": ("name",),
                "permissions": (
                    ("audit_tool", "Can read the records of this tool's calls"),
                    ("approve_tool", "Can approve this tool's calls"),
                ),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ImportedTool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tool_id", models.CharField(max_length=128)),
                ("operation", models.TextField()),
                ("document", models.TextField()),
                (
                    "connector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imported_tools",
                        to="registry.connector",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("connector", "tool_id"), name="imported_once")
                ],
            },
        ),
    ]
