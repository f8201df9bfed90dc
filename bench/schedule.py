"""Plays timed tasks on any number of cores, by the rules of the thread pool (src/base/pool.cc and job.cc)."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

# In seconds. Between two cores of an EPYC, a whole hand-over takes from 0.2 to 0.9 µs.
NOTICE = 0.5e-6  # until a spinning worker sees a job, and again until the caller sees that it has ended
SHARE = 0.02e-6  # for the cache line of each share, whenever a thread passes over them all
STEAL = 0.2e-6  # to take a task from another thread's share
# These two were measured in a virtual machine.
WAKE_CALL = 9e-6  # what waking a worker costs the thread that does it
WAKE_DELAY = 35e-6  # until that worker runs
SPIN = 1e-3  # a worker that has had no job for so long is asleep


class Stretch(NamedTuple):
    """Work on the caller alone, and then a job, which may have no tasks."""

    serial: float
    threads: int
    tasks: Sequence[float]


class Machine:
    """A caller, in place 0, and its workers."""

    def __init__(self, cores: int) -> None:
        self.now = 0.0
        self.idle_since = [0.0] * cores

    def play(self, stretches: Sequence[Stretch]) -> float:
        """The seconds that these take, after all that was played before."""
        start = self.now
        for serial, threads, tasks in stretches:
            self.now += serial
            if tasks:
                self.now = self.run_job(threads, tasks)
        return self.now - start

    def arrivals(self, threads: int) -> list[float]:
        """When each thread can begin. It first wakes its two followers, if they are asleep."""
        opened = self.now + threads * SHARE
        times = [opened] + [opened + NOTICE] * (threads - 1)
        for follower in range(1, threads):
            if self.now - self.idle_since[follower] > SPIN:
                leader = (follower - 1) // 2
                times[follower] = times[leader] + WAKE_DELAY
                times[leader] += WAKE_CALL
        return times

    def run_job(self, threads: int, tasks: Sequence[float]) -> float:
        """When it ends. Each thread takes the tasks of its own share, and then those of the next ones."""
        bounds = [len(tasks) * place // threads for place in range(threads + 1)]
        upcoming, ends = bounds[:-1], bounds[1:]
        arrivals = self.arrivals(threads)
        free = [(time, place, 0) for place, time in enumerate(arrivals)]
        heapq.heapify(free)
        while free:
            time, place, shares_done = heapq.heappop(free)
            share = (place + shares_done) % threads
            if shares_done == threads:
                self.idle_since[place] = time
            elif upcoming[share] == ends[share]:
                heapq.heappush(free, (time + SHARE, place, shares_done + 1))
            else:
                time += tasks[upcoming[share]] + (STEAL if shares_done > 0 else 0)
                upcoming[share] += 1
                heapq.heappush(free, (time, place, shares_done))

        # The caller closes the job when it finds no task, and waits for the workers that came before that.
        closed = self.idle_since[0]
        exits = [self.idle_since[place] + NOTICE for place in range(1, threads) if arrivals[place] <= closed]
        return max([closed + threads * SHARE, *exits])
