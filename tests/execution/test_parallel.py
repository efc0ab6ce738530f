import itertools
import operator
import threading
import time

import cv2
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime

pytestmark = pytest.mark.parametrize("runtime", [Runtime(jobs=1), Runtime(jobs=3)], ids=["1", "3"])


def library_threads(_=None):
    return {cv2.getNumThreads(), *(library["num_threads"] for library in threadpool_info())}


def test_results_come_in_order(runtime):
    def slow_first(value):
        time.sleep(0.02 * (value == 0))
        return value

    assert list(parallel_map(slow_first, range(40), runtime)) == list(range(40))
    assert list(parallel_map(operator.sub, [1, 2], runtime, shared=0)) == [-1, -2]


def test_inputs_are_drawn_lazily(runtime):
    inputs = itertools.count()
    assert next(parallel_map(str, inputs, runtime)) == "0"
    assert next(inputs) <= 4 * runtime.threads


def test_an_error_ends_the_map_and_its_threads(runtime):
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(operator.truediv, itertools.count(-3), runtime, shared=1))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("sidelight")]


def test_libraries_are_held_to_one_thread_until_the_last_map_ends(runtime):
    with threadpool_limits(2, "blas"):
        before = library_threads()
        first, second = (parallel_map(library_threads, range(20), runtime) for _ in range(2))
        assert next(first) == next(second) == {1}
        assert all(threads == {1} for threads in [*second, *first])
        assert library_threads() == before


def test_a_map_inside_a_map_stays_on_its_thread(runtime):
    def threads_used(_):
        inner = parallel_map(lambda _: threading.get_ident(), range(5), runtime)
        return {threading.get_ident(), *inner}

    assert all(len(used) == 1 for used in parallel_map(threads_used, range(4), runtime))
