"""The console over plain HTTP, which is much quicker than a browser."""

from html.parser import HTMLParser

import httpx

from executor.admin.pages import row_url, url_of
from executor.config.sections import SECTIONS
from executor.models import Workflow
from tests.support.browser import session_cookie


def row_of(section, name):
    model = Workflow if section == "workflows" else SECTIONS[section].model
    return model.objects.get(name=name)


class Staff:
    def __init__(self, gateway, user, **options):
        self.user = user
        self.http = httpx.Client(
            base_url=gateway.url,
            cookies={"sessionid": session_cookie(user), "csrftoken": "a" * 32},
            headers={"X-CSRFToken": "a" * 32},
            follow_redirects=True,
            timeout=90,
            trust_env=False,
            **options,
        )

    def get(self, path, **query):
        return Page(self, self.http.get(path, params=query or None))

    def post(self, path, values):
        return Page(self, self.http.post(path, data=values))

    def add(self, section, **query):
        return self.get(url_of(SECTIONS[section].model, "add"), **query)

    def open(self, section, name, page="change"):
        return self.get(row_url(row_of(section, name), page))


class Page(HTMLParser):
    """Reads the page's editing form as a browser would submit it."""

    def __init__(self, staff, response):
        super().__init__()
        assert response.status_code < 500, response.url
        self.staff, self.url = staff, response.url
        self.status, self.html = response.status_code, response.text
        self.values, self.options, self.buttons = {}, {}, {}
        # By the name of the field that each stands beside.
        self.errors, self.warnings = {}, {}
        self._words, self._in_form, self._field, self._into = [], False, "", None
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def submit(self, changes=None, button="_save", value=""):
        return self.staff.post(self.url, self.values | (changes or {}) | {button: value})

    def choose(self, changes):
        return self.submit(changes, "_redraw")

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, classes = given.get("name"), (given.get("class") or "").split()
        self._field = given.get("data-field", self._field)
        if tag == "form":
            self._in_form, self._field = "f-form" in classes, ""
        elif "f-error" in classes or "f-warning" in classes:
            remarks = self.errors if "f-error" in classes else self.warnings
            self._into = remarks.setdefault(self._field, [])
            self._into.append("")
        elif not self._in_form:
            return
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            value = given.get("value", "on" if given.get("type") == "checkbox" else "")
            self.values.setdefault(name, []).append(value.replace("\n", ""))
        elif tag == "textarea":
            self._into = self.values[name] = [""]
        elif tag == "select":
            self._select, self.values[name], self.options[name] = name, [""], []
        elif tag == "option":
            self.options[self._select].append(given["value"])
            if "selected" in given:
                self.values[self._select] = [given["value"]]
        elif tag == "button" and name:
            self.buttons[name] = given.get("value", "")

    def handle_data(self, data):
        self._words.append(data)
        if self._into:
            self._into[-1] += data

    def handle_endtag(self, tag):
        if tag == "textarea" and self._into:
            self._into[-1] = self._into[-1].removeprefix("\n").replace("\n", "\r\n")
        self._into = None
        self._in_form &= tag != "form"
