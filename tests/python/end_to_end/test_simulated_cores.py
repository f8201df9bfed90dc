import runpy

import pytest

from support import ROOT

schedule = runpy.run_path(str(ROOT / "bench/schedule.py"))
Machine, Stretch = schedule["Machine"], schedule["Stretch"]


@pytest.mark.parametrize(
    ("serial", "tasks", "seconds"),
    [
        (0, [1] * 8, 2),
        (0, [1] * 9, 3),
        (5, [1] * 4, 6),
        # The others take the three tasks that wait behind the long one.
        (0, [6] + [1] * 15, 6),
        # Nobody knows that the long one should go first.
        (0, [1] * 15 + [6], 9),
    ],
)
def test_four_cores_take_tasks_as_the_pool_does(serial, tasks, seconds):
    assert Machine(4).play([Stretch(serial, 4, tasks)]) == pytest.approx(seconds, abs=1e-3)


def test_sleeping_workers_come_in_rounds():
    job = [0.5e-3] * 64
    awake = Machine(64).play([Stretch(0, 64, job)])
    asleep = Machine(64).play([Stretch(1, 64, job)]) - 1
    assert 5 * schedule["WAKE_DELAY"] < asleep - awake < 8 * schedule["WAKE_DELAY"]
