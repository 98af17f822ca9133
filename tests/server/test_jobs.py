import threading
import weakref

import pytest

from leafdemo.server import jobs
from leafdemo.server.jobs import BusyError, Client, DroppedError, Jobs

GREEDY, OTHER = Client("greedy", "192.0.2.1"), Client("other", "192.0.2.2")


@pytest.fixture
def blocked():
    """Jobs whose slow lane is at work for the greedy visitor, until the event is set."""
    server, started, go_on = Jobs(), threading.Event(), threading.Event()
    server.once(GREEDY, "slow", lambda _: (started.set(), go_on.wait()))
    started.wait()
    yield server, go_on
    go_on.set()


def test_one_visitor_has_a_bounded_share_and_others_go_first(blocked):
    server, go_on = blocked
    order = []
    with pytest.raises(BusyError, match="a lot at once"):
        for _ in range(200):
            last = server.once(GREEDY, "slow", lambda _: order.append("greedy"))
    server.once(OTHER, "slow", lambda _: order.append("other"))
    assert server.once(GREEDY, "quick", lambda _: "at once").future.result(30) == "at once"
    go_on.set()
    last.future.result(30)
    assert order == ["other"] + ["greedy"] * (jobs.VISITOR_SHARE - 1)


def test_fresh_keys_from_one_address_gain_nothing(blocked):
    server, _ = blocked
    with pytest.raises(BusyError, match="a lot at once"):
        for number in range(jobs.ADDRESS_SHARE):
            server.once(Client(str(number), GREEDY.address), "slow", lambda _: None)
    assert not server.once(OTHER, "slow", lambda _: None).future.done()


def test_a_finished_job_keeps_nothing_of_the_request_that_made_it(blocked):
    server, _ = blocked
    ran, dropped = (threading.Event() for _ in range(2))
    held = [weakref.ref(ran), weakref.ref(dropped)]
    kept = [
        server.need(OTHER, ("photo", "ran"), "quick", lambda _, own=ran: own.set()),
        server.need(OTHER, ("photo", "dropped"), "slow", lambda _, own=dropped: own.set()),
    ]
    kept[0].future.result(30)
    server.forget(OTHER.visitor, lambda key: key[1] == "dropped")
    del ran, dropped
    assert [reference() for reference in held] == [None, None]


def test_work_that_no_page_asks_for_is_dropped(blocked):
    server, go_on = blocked
    left = server.once(OTHER, "slow", lambda _: "done")
    left.asked -= jobs.UNWANTED_SECONDS + 1
    go_on.set()
    assert isinstance(left.future.exception(30), DroppedError)
