"""Django's settings. What operators can set is in `environment`, `monitoring` and `notices`."""

from reach_site.settings.console import *  # noqa: F403
from reach_site.settings.environment import *  # noqa: F403
from reach_site.settings.framework import *  # noqa: F403
from reach_site.settings.logs import *  # noqa: F403
from reach_site.settings.monitoring import *  # noqa: F403
from reach_site.settings.notices import *  # noqa: F403
from reach_site.settings.parts import *  # noqa: F403
