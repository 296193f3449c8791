"""What is judged on a whole plan."""

from collections.abc import Callable, Iterable

from executor.config.advice import advise, check_summary_models
from executor.config.inheriting import secrets_stay_with_their_connectors
from executor.config.lint import lint_rules
from executor.config.plans import Plan
from executor.config.rights import check_rights
from executor.delegation.checks import called_agents_have_endpoints
from executor.toolbox.checks import names_are_distinct
from executor.workflows.checks import check_workflows
from reach_core.specs import Problem

# Each refuses a plan by raising `Invalid`.
CHECKS: tuple[Callable[[Plan], None], ...] = (
    check_rights,
    secrets_stay_with_their_connectors,
    check_workflows,
    names_are_distinct,
    called_agents_have_endpoints,
    check_summary_models,
)
# Each returns notes for ops, on a plan that has passed the checks.
REVIEWS: tuple[Callable[[Plan], Iterable[Problem]], ...] = (lint_rules, advise)
