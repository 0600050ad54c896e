"""Whatever was acknowledged survives a kill of the server or of a command, at any moment.

For a longer run, set GBALD_KILLS=200.
"""

import http.client
import itertools
import os
import random
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from gbald.campaign import transaction
from served import Server, start_command, until

pytest.importorskip("uvicorn")
pytest.importorskip("starlette")
KILLS = int(os.environ.get("GBALD_KILLS", "6"))
SIDES, ROWS = ["left", "right"], 3000


class Labeller(threading.Thread):
    """Sends answers and notes until the server is gone. It repeats a lost request."""

    def __init__(self, server, name, rows, unsent):
        super().__init__()
        self.server, self.person, self.rows, self.unsent = server, name, rows, unsent
        self.acknowledged = []

    def requests_about(self, row):
        about = {"name": self.person, "row": row}
        tab = {"tab": self.person, "review": False, "added": []}
        return [
            ("note", {**about, "key": f"note {row}", "text": f"about {row}"}),
            ("answer", {**about, **tab, "key": f"answer {row}", "label": SIDES[row % 2]}),
        ]

    def run(self):
        try:
            self.server.call("hand", tab=self.person, name=self.person, review=False)
            while True:
                if not self.unsent:
                    self.unsent += self.requests_about(next(self.rows))
                route, arguments = self.unsent[0]
                self.server.call(route, **arguments)
                self.acknowledged.append((route, arguments["row"]))
                self.unsent.pop(0)
        except (OSError, http.client.HTTPException):
            return


def test_kills_lose_nothing_that_was_acknowledged(make_campaign, tmp_path):
    campaign, rng = make_campaign(rows=ROWS, classes=SIDES), random.Random(0)
    rows, unsent = itertools.count(), {"ann": [], "bo": []}
    answered, noted, sheets, kills = set(), set(), [], 0
    while kills < KILLS:
        with Server("label", campaign.folder) as server:
            people = [Labeller(server, name, rows, unsent[name]) for name in unsent]
            for person in people:
                person.start()
            sheets.append({next(rows) for _ in range(3)})
            lines = [f"r{row},{SIDES[row % 2]}\n" for row in sheets[-1]]
            (tmp_path / "sheet.csv").write_text("".join(["id,label\n", *lines]))
            words = rng.choice([["teach", tmp_path / "sheet.csv"], ["next", "-n", "2"]])
            command, output = start_command(words[0], campaign.folder, *words[1:])
            wanted = rng.randrange(1, 12)
            until(lambda: sum(len(person.acknowledged) for person in people) >= wanted)  # noqa: B023
            server.stop(signal.SIGKILL)
            command.join(rng.uniform(0, 0.3))
            command.kill()
            command.join()
            output.close()
        assert command.exitcode in (0, -signal.SIGKILL)
        kills += 1 if command.exitcode == 0 else 2
        if command.exitcode == 0 and words[0] == "teach":
            answered |= sheets[-1]
        for person in people:
            person.join()
            answered |= {row for route, row in person.acknowledged if route == "answer"}
            noted |= {row for route, row in person.acknowledged if route == "note"}

        stored = campaign.export(answers=True)
        assert len(set(stored["row"])) == len(stored["row"]), "a repeated answer counted twice"
        assert answered <= set(stored["row"])
        assert stored["label"] == [SIDES[row % 2] for row in stored["row"]]
        assert all(len(sheet & set(stored["row"])) in (0, 3) for sheet in sheets)
        assert noted <= rows_with_their_note(campaign)
    with closing(sqlite3.connect(campaign.folder / "campaign.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    print(f"{kills} kills, {len(answered)} answers, {len(noted)} notes")


def rows_with_their_note(campaign):
    with transaction(campaign.folder) as store:
        return {row for row, notes in store.notes().items() if f"about {row}" in notes.values()}
