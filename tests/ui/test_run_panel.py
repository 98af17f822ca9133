from leafdemo.server.hosting import Host
from leafdemo.server.jobs import Client
from leafdemo.trainer.runs import Run, Status
from leafdemo.ui.panels import runs
from leafdemo.ui.visit import Server, Visit


def test_a_run_that_ends_while_it_is_drawn_is_drawn_again(tiny_run, monkeypatch):
    statuses = iter([Status(state="running", message="Training")])
    monkeypatch.setattr(Run, "status", lambda _: next(statuses, Status(state="finished")))
    visit = Visit(Server(Host(public=False)), Client("owner", ""))
    assert 'data-state="running"' in runs.draw(visit, Run.open(tiny_run))
    assert visit.watching
