"""Twenty visitors use every tab of a public server, with bad files mixed in."""

import random
import time
import traceback
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import leafdemo
from benchmarks.common import data, scratch
from benchmarks.server import PUBLIC, serving
from benchmarks.visitor import RefusedError, Visitor, pictures_in, values_of
from leafdemo.diagnosis import wording
from leafdemo.system.files import list_files, size_of

VISITORS = 20
MINUTES = 60
PAUSE_SECONDS = 10  # on average, between a visitor's actions


class Person:
    """Has photos of their own, and checks that each answer is about those."""

    def __init__(self, url: str, number: int, photos: list[Path]) -> None:
        self.url, self.name, self.rng = url, f"person{number}x", random.Random(number)
        self.answers = {photo: leafdemo.diagnose(photo) for photo in photos[:3]}
        self.photos, self.page, self.folder = photos, Visitor(url), scratch()

    def act(self) -> str:
        shares = {
            self.diagnose: 30,
            self.endpoint: 20,
            self.bad_file: 15,
            self.explain: 10,
            self.compare: 8,
            self.survey: 8,
            self.reload: 8,
            self.train: 1,
        }
        (action,) = self.rng.choices(list(shares), list(shares.values()))
        action()
        return action.__name__

    def diagnose(self) -> None:
        photo = self.rng.choice(list(self.answers))
        assert wording.headline(self.answers[photo]) in self._seen(self.page.show(photo))

    def endpoint(self) -> None:
        photo = self.rng.choice(list(self.answers))
        assert self.page.post(photo) == {"file": "photo"} | self.answers[photo].to_json()

    def bad_file(self) -> None:
        cut = self.photos[0].read_bytes()[:2000]
        (bad := self.folder / "bad.jpg").write_bytes(self.rng.choice([b"", b"text", cut]))
        reply = self.page.send("diagnose", "take_photos", batch=self.page.upload(bad)).json()
        assert "choose another file" in reply["problem"]

    def explain(self) -> None:
        self.diagnose()
        methods = self.rng.choices([["evidence", "lesions"], ["gradcam"], ["xrai"]], [10, 10, 1])[0]
        self.page.do("explain", "choose", methods=methods)
        assert "likely" in self._seen(self.page.settled("explain"))

    def compare(self) -> None:
        self.diagnose()
        assert self._seen(self.page.settled("compare")).count("Chance of unhealthy") == 3

    def survey(self) -> None:
        files = [self.folder / f"{self.name}{n}.jpg" for n in range(len(self.answers))]
        for file, photo in zip(files, self.answers, strict=True):
            file.write_bytes(photo.read_bytes())
        own = {"collection": values_of(self.page.bring("survey", *files), "save")["collection"]}
        table = self.page.send("survey", "save", **own, kind="csv").text
        assert table.count("person") == table.count(self.name) == len(files)
        self._seen(self.page.do("editor", "label", **own, everything="yes", only="rust"))
        assert "data:image/jpeg" in self.page.send("survey", "save", **own, kind="report").text
        self.page.do("editor", "delete_collection", **own)

    def train(self) -> None:
        with zipfile.ZipFile(archive := self.folder / f"{self.name}.zip", "w") as zipped:
            for number, photo in enumerate(self.photos):
                zipped.write(photo, f"class{number % 2}/{number}.jpg")
        self.page.do("train", "open_run", run="")
        self.page.do("train", "bring_files", tab="train", batch=self.page.upload(archive))
        while 'data-do="start"' not in (drawn := self.page.do("train")):
            time.sleep(1)
        try:
            drawn = self.page.do(
                "train", "start", **values_of(drawn, "start"), recipe="frozen-mobilenetv2"
            )
        except RefusedError as refusal:
            assert "queue is full" in str(refusal) or "run under way" in str(refusal)
        else:
            assert values_of(drawn, "stop")["run"].startswith(self.name)

    def reload(self) -> None:
        self.page.http.close()
        self.page = Visitor(self.url, self.page.key)

    def _seen(self, drawn: str) -> str:
        """A browser would fetch its pictures."""
        for address in pictures_in(drawn):
            self.page.http.get(address).raise_for_status()
        return drawn


def crowd() -> None:
    photos = list_files(data() / "plantdoc/validation")
    with serving(scratch(), PUBLIC) as server:
        people = [Person(server.url, n, photos[n::VISITORS]) for n in range(VISITORS)]
        deadline, done = time.monotonic() + 60 * MINUTES, Counter[str]()

        def visit(person: Person) -> None:
            while time.monotonic() < deadline:
                time.sleep(person.rng.uniform(0, 2 * PAUSE_SECONDS))
                try:
                    done[person.act()] += 1
                except Exception:
                    done["FAILED"] += 1
                    print(person.name, traceback.format_exc(limit=3)[-900:], flush=True)

        with ThreadPoolExecutor(VISITORS) as pool:
            visits = [pool.submit(visit, person) for person in people]
            while not all(visit.done() for visit in visits):
                memory: list[int] = []
                while len(memory) < 300 and wait(visits, 1).not_done:
                    memory.append(server.process.memory_info().rss >> 20)
                memory.append(server.process.memory_info().rss >> 20)
                print(
                    f"{done.total()} actions: memory {min(memory)} to {max(memory)} MB, "
                    f"disk {size_of(server.folder) >> 20} MB",
                    flush=True,
                )
        print(dict(done))


PARTS = (crowd,)
