"""The pool of threads: order, errors and Ctrl-C. Timeouts here only keep a failure from hanging."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import threadpool_info

from inducer._threads import checkpoint, parallel_map, thread_count
from inducer.algorithms.blas import one_blas_thread


@pytest.mark.parametrize("n_threads", [1, 2, 50])
@pytest.mark.parametrize("n_items", [0, 1, 200])
def test_results_keep_their_order_and_no_two_threads_share_a_worker(n_threads, n_items):
    results = parallel_map(lambda item, worker: (item, worker, threading.get_ident()), range(n_items), n_threads)
    assert [item for item, _, _ in results] == list(range(n_items))
    owners = {(worker, thread) for _, worker, thread in results}
    assert len(owners) == len(dict(owners))
    assert set(dict(owners)) <= set(range(n_threads))


def test_n_jobs_counts_as_in_joblib():
    cores = joblib.cpu_count()
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, -999, 3)] == [cores, cores, max(1, cores - 1), 1, 3]


def test_work_inside_a_parallel_job_stays_on_its_thread():
    together = threading.Barrier(2, timeout=60)

    def task(*_):
        together.wait()
        return thread_count(4), set(parallel_map(lambda *_: threading.get_ident(), range(9), 4)), threading.get_ident()

    for count, inner, outer in parallel_map(task, range(2), 2):
        assert (count, inner) == (1, {outer})
    assert thread_count(4) == 4


@pytest.mark.parametrize("failing", [0, 1], ids=["caller", "pool"])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_reaches_the_caller_and_stops_the_other_thread(failing, error):
    together, stopped, started = threading.Barrier(2, timeout=60), threading.Event(), []

    def task(item, worker):
        started.append(item)
        together.wait()
        if worker == failing:
            raise error
        for _ in range(60_000):
            try:
                checkpoint()
            except BaseException:
                stopped.set()
                raise
            stopped.wait(0.001)

    with pytest.raises(error):
        parallel_map(task, range(100), 2)
    assert stopped.wait(60)
    assert sorted(started) == [0, 1]
    assert parallel_map(lambda item, _: item, range(3), 2) == [0, 1, 2]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_ends_a_long_fit_and_leaves_no_half_model():
    script = """
import signal
import numpy as np
from inducer import RandomForestRegressor
from inducer.algorithms.ensemble.sampling import Bootstrap

def draw(self, seed, plain=Bootstrap.draw, seeds=[]):
    seeds.append(seed)
    if len(seeds) == 10:
        print("growing", flush=True)
    return plain(self, seed)

signal.signal(signal.SIGINT, signal.default_int_handler)
Bootstrap.draw = draw
X = np.random.default_rng(0).random((50_000, 20))
forest = RandomForestRegressor(1_000_000, max_depth=3, n_jobs=2)
try:
    forest.fit(X, X[:, 0])
except KeyboardInterrupt:
    print("interrupted", [name for name in vars(forest) if name.endswith("_")])
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "growing\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0] == "interrupted []\n"
        finally:
            child.kill()


def test_any_thread_can_hold_blas_to_one_thread():
    def counts():
        return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]

    def held():
        with one_blas_thread():
            return counts()

    before = counts()
    with ThreadPoolExecutor(1) as pool:
        assert set(held()) == set(pool.submit(held).result()) == set(held()) == {1}
    assert counts() == before
