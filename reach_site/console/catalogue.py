"""Keeps the console's translations in step with its texts. It needs GNU gettext."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import django
import unfold
from django.utils.translation import templatize

from executor.admin.forms.groups import ITEM_NAMES
from executor.admin.forms.nodes import untranslated_label
from reach_core.specs import Spec
from registry.connectors.types import connector_class, connector_types

CHECKOUT = Path(__file__).parents[2]
LOCALE = CHECKOUT / "reach_site/locale"
OWN = ("reach_site", "executor", "policies", "registry", "audit", "reach_core", "templates")
# Unfold ships no translations. These are the parts of it that the console uses.
UNFOLD = ("templates", "*.py", "templatetags", "mixins")
XGETTEXT = (
    *("xgettext", "--language=Python", "--from-code=UTF-8", "--no-location"),
    *("--keyword=gettext_noop", "--keyword=gettext_lazy", "--keyword=ngettext_lazy:1,2"),
    *("--keyword=pgettext:1c,2", "--keyword=pgettext_lazy:1c,2", "--output=-"),
)
DJANGO_APPS = ("conf", "contrib/admin", "contrib/auth")


def catalogues() -> list[Path]:
    return sorted(LOCALE.glob("*/LC_MESSAGES/django.po"))


def refreshed(catalogue: Path) -> str:
    """The catalogue with today's texts: new ones untranslated, and unused ones dropped."""
    tidy = ("--no-wrap", "--no-location")
    with TemporaryDirectory() as folder:
        ours, theirs, django_has = (Path(folder, name) for name in ("ours", "theirs", "django"))
        ours.write_text(_extracted([*_sources(CHECKOUT, OWN), *_form_texts()]))
        theirs.write_text(_extracted([*_sources(Path(unfold.__file__).parent, UNFOLD)]))
        locale = catalogue.relative_to(LOCALE)
        known = [Path(django.__file__).parent / app / "locale" / locale for app in DJANGO_APPS]
        django_has.write_text(_run("msgcat", "--use-first", *known))
        # Of Unfold's texts, only those that Django does not translate.
        django_has.write_text(_run("msgcomm", "--more-than=1", theirs, django_has))
        theirs.write_text(_run("msgcomm", "--unique", theirs, django_has))
        ours.write_text(_run("msgcat", "--use-first", ours, theirs))
        merged = _run("msgmerge", "--quiet", "--no-fuzzy-matching", catalogue, ours)
    return _run("msgattrib", "--no-obsolete", "--sort-output", *tidy, given=merged)


def untranslated(text: str) -> str:
    return _run("msgattrib", "--untranslated", "--no-wrap", given=text)


def compile_to(catalogue: Path, compiled: Path) -> None:
    _run("msgfmt", "--check-format", "--output-file", compiled, catalogue)


def _extracted(sources: list[str]) -> str:
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.py") for number in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            file.write_text(source)
        found = _run(*XGETTEXT, *files)
    # The time of extraction would make every run a change.
    lines = found.replace("charset=CHARSET", "charset=UTF-8").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith('"POT-Creation-Date'))


def _sources(root: Path, patterns: tuple[str, ...]) -> Iterator[str]:
    for place in (found for pattern in patterns for found in root.glob(pattern)):
        for file in [place] if place.is_file() else sorted(place.rglob("*")):
            if file.suffix == ".py":
                yield file.read_text()
            elif file.suffix == ".html":
                yield templatize(file.read_text())


def _form_texts() -> Iterator[str]:
    """Forms take their labels and help from the specs, which are not marked for translation."""
    for name in connector_types():
        connector_class(name)
    texts = {untranslated_label(key) for key in (*ITEM_NAMES.values(), "item")}
    for spec in _descendants(Spec):
        app, _, module = spec.__module__.partition(".")
        if app in OWN and not module.startswith(("api.", "toolbox.", "shaping.")):
            texts.update(untranslated_label(key) for key in spec.keys())  # noqa: SIM118
            helps = (field.description for field in spec.model_fields.values())
            texts.update(" ".join(each.split()) for each in helps if each)
    yield "\n".join(f"_({text!r})" for text in sorted(texts))


def _descendants(spec: type[Spec]) -> Iterator[type[Spec]]:
    for child in spec.__subclasses__():
        yield child
        yield from _descendants(child)


def _run(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout
