import threading

from django.db import OperationalError

from executor.usage import Remembered
from tests.support.waiting import eventually


def test_postgres_is_asked_once_for_many_requests():
    asked = []
    remembered = Remembered(lambda key: asked.append(key) or "figures", seconds=60, patience=30)

    assert {remembered.get("agent") for _ in range(50)} == {"figures"}
    assert asked == ["agent"]


def test_the_last_figures_stand_while_postgres_hangs_or_fails():
    released, answers = threading.Event(), ["new", None, "old"]

    def read(key):
        if answer := answers.pop() if answers else "new":
            return answer
        released.wait(30)
        raise OperationalError

    remembered = Remembered(read, seconds=0, patience=0.01)
    eventually(lambda: remembered.get("agent") == "old" and len(answers) == 1)

    assert remembered.get("agent") == "old"
    released.set()
    eventually(lambda: remembered.get("agent") == "new")
