"""`complete_table` on a real Ray cluster of this machine alone."""

import os
import re
import signal
from collections import Counter
from itertools import count

import psutil
import pytest
from local_ray import local_ray
from scripted import KEY, Provider, Say, error

import scwrap

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def ray():
    with local_ray() as started:
        yield started


def number_in(body):
    return int(re.search(r"Say (\d+)", str(body))[1])


@pytest.fixture
def provider():
    paths = count()
    return Provider(
        rule=lambda body: Say(f"Path {next(paths)}. The answer is {number_in(body)}."), max_n=1
    )


@pytest.fixture
def model(provider, serve):
    return scwrap.OpenAIBackend("m", base_url=f"{serve(provider)}/v1", api_key=KEY)


def questions(ray, size):
    rows = [{"id": i, "question": f"Say {i}."} for i in range(size)]
    return ray.data.from_items(rows, override_num_blocks=2)


def test_it_is_lazy_and_a_failed_row_has_its_error(ray, provider, model):
    answer = provider.rule
    provider.rule = lambda body: error(400, "Not 7.") if number_in(body) == 7 else answer(body)
    lazy = scwrap.complete_table(questions(ray, 20), model, answer=int)
    assert isinstance(lazy, ray.data.Dataset) and not provider.bodies
    rows = sorted(lazy.take_all(), key=lambda row: row["id"])
    assert [row["answer"] for row in rows] == [None if i == 7 else i for i in range(20)]
    assert "Not 7." in rows[7]["error"]


def test_the_workers_share_the_limit_on_requests(ray, provider, model):
    answer = provider.rule
    provider.rule = lambda body: Say(answer(body).text, delay=0.01)
    lazy = scwrap.complete_table(questions(ray, 600), model, n=1, workers=2, concurrency=6)
    assert lazy.count() == len(lazy.take_all()) == 600
    assert 3 <= provider.most_in_flight <= 6


def test_every_row_comes_out_once_although_a_worker_is_killed(ray, provider, model):
    answer, killed = provider.rule, []

    def rule(body):
        if len(provider.bodies) == 500:
            own = psutil.Process().children(recursive=True)
            killed.append(next(x.pid for x in own if "_Voter" in " ".join(x.cmdline())))
            os.kill(killed[0], signal.SIGKILL)
        return answer(body)

    provider.rule = rule
    rows = scwrap.complete_table(questions(ray, 1200), model, n=1, answer=int).take_all()
    assert killed and sorted((row["id"], row["answer"]) for row in rows) == [
        (i, i) for i in range(1200)
    ]
    paid_twice = sum(times - 1 for times in Counter(map(number_in, provider.bodies)).values())
    assert paid_twice <= 256
