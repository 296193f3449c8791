import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reach_site.settings")
django.setup()

from reach_site.serving import application, start_process  # noqa: E402

__all__ = ["application"]

start_process()
