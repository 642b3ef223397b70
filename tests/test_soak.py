"""The soak of benchmarks/soak.py, at a small size."""

import pytest
from soak import FAULTS, THROTTLE, soak

VOTES, CONCURRENCY = 400, 40


@pytest.fixture(scope="module")
def report():
    return soak(votes=VOTES, at_once=100, concurrency=CONCURRENCY)


def test_votes_are_right_despite_every_kind_of_fault(report):
    """About one in 700 spends its budget for failure, and returns the vote so far."""
    assert report["voting"]["wrong, and did not give up"] == 0
    assert report["voting"]["gave up"] < VOTES / 50
    assert report["voting"]["outcomes"].keys() == {"replies", *FAULTS}


def test_usage_matches_what_was_served(report):
    assert report["voting"]["billed"] == report["voting"]["served"]


def test_the_server_saw_the_limits_hold(report):
    assert report["voting"]["most open at once"] <= CONCURRENCY
    assert report["throttled"]["requests"] == THROTTLE


def test_memory_does_not_grow_with_the_votes(report):
    early, late = (report["voting"][when]["objects"] for when in ("after a fifth", "at the end"))
    assert late - early < 5000  # Pooled connections come and go. Kept results would be 10,000.


def test_nothing_is_left_behind_even_by_cancelled_votes(report):
    assert report["cancelling"]["cancelled"] > 0
    assert report["cancelling"]["requests still open"] == 0
    assert report["left"] == {"tasks": 0, "sockets": 0, "threads": 0}
