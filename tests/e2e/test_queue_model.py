"""Random requests from many connections give what running them one at a time would."""

import collections
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Client, assert_idle, states
from harness.random_user import User
from harness.sequential import Sequential

SIDE = 256
BUFFER_BYTES = 4 * SIDE * SIDE


@pytest.mark.parametrize(
    ("sides", "buffers", "may_lack_memory"),
    [
        pytest.param([5, 5, 33, 33, 33, SIDE], None, False, id="ample memory"),
        # Five names, a job's three results, its temporaries and the smaller blocks.
        pytest.param([SIDE], 15, False, id="memory for one request at a time"),
        pytest.param([SIDE] * 3, 19, True, id="too little memory"),
    ],
)
def test_random_requests(start_daemon, pytestconfig, rng, sides, buffers, may_lack_memory):
    daemon = start_daemon(*(["--memory-limit", buffers * BUFFER_BYTES] if buffers else []))
    users = [
        User(
            Client(daemon.url, f"space{index // 2}"),
            f"user{index}",
            side,
            int(rng.integers(2**32)),
            tidy=len(sides) == 1,
        )
        for index, side in enumerate(sides)
    ]
    with ThreadPoolExecutor(len(users)) as pool:
        list(pool.map(lambda user: user.act(pytestconfig.option.steps), users))
    for user, side in zip(users, sides, strict=True):
        Sequential(side, may_lack_memory).check(user.record)

    documents = [job.document for user in users for job in user.jobs]
    endings = collections.Counter(job["state"] for job in documents)
    stats = assert_idle(Client(daemon.url))
    print(collections.Counter(states(documents)), stats["plans"], stats["merged"])
    assert stats["merged"]["calls"] == sum("merged" in job for job in documents)
    counts = stats["jobs"]
    assert counts["submitted"] == len(documents)
    assert {state: counts[state] for state in endings} == endings
