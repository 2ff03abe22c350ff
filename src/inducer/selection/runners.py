"""Where trials run: on this machine's threads, or on a Dask cluster. Either gives the same results."""

import pickle
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from inducer._threads import OutOfTime, checkpoint, one_thread, parallel_map, thread_count
from inducer.algorithms.blas import one_blas_thread
from inducer.errors import InputError
from inducer.selection.candidates import Candidate
from inducer.selection.dataset import Dataset
from inducer.selection.splits import Fold
from inducer.selection.trials import Trial, run_trial

Task = tuple[Candidate, int]  # And the number of a fold.
Receive = Callable[[Task, Trial | str], None]
Runner = Callable[[list[Task], Receive], None]

MOST_ROWS_SIDE_BY_SIDE = 100_000  # A larger fit uses every core well, and several would multiply the memory.
_FEWEST_CELLS_SIDE_BY_SIDE = 500  # A smaller fit is mostly Python, and threads would only queue for its lock.
_CONNECT_SECONDS = 10


@contextmanager
def open_runner(data: Dataset, folds: list[Fold], keeping: range, jobs: int, scheduler: Any) -> Iterator[Runner]:
    """Trials on the folds whose numbers are in `keeping` return their models."""
    if scheduler is None:
        is_tiny = len(data) * data.inputs.shape[1] < _FEWEST_CELLS_SIDE_BY_SIDE
        with one_blas_thread(), one_thread() if is_tiny else nullcontext():
            yield partial(_run_here, data, folds, keeping, thread_count(jobs))
        return
    with _connect(scheduler) as client, warnings.catch_warnings(action="ignore"):
        # Unlike scattered data, a task's result is made again if every worker that held it dies.
        shared = client.submit(pickle.loads, pickle.dumps((data, folds, keeping)), pure=False)
        yield partial(_run_on_cluster, client, shared)


def _run_here(
    data: Dataset, folds: list[Fold], keeping: range, n_threads: int, tasks: list[Task], receive: Receive
) -> None:
    def run(task: Task, _: int) -> None:
        receive(task, run_trial(data, task[0], folds[task[1]], task[1] in keeping))

    largest = max((len(folds[number].train) for _, number in tasks), default=0)
    parallel_map(run, tasks, n_threads if largest <= MOST_ROWS_SIDE_BY_SIDE else 1)


def _connect(address: Any) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address} ({error}). Check the address.") from None


def _run_on_cluster(client: Any, shared: Any, tasks: list[Task], receive: Receive) -> None:
    waiting = {client.submit(_run_there, shared, task, pure=False, priority=-at): task for at, task in enumerate(tasks)}
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in waiting:
        future.add_done_callback(finished.put)
    try:
        while waiting:
            checkpoint()
            with suppress(Empty):
                future = finished.get(timeout=0.25)
                receive(waiting.pop(future), _result_of(future))
    except (OutOfTime, KeyboardInterrupt):
        client.cancel(list(waiting))
        raise


def _result_of(future: Any) -> Trial | str:
    try:
        return future.result()
    except Exception as error:  # Such as a trial that has killed several workers.
        return f"The cluster could not run it: {type(error).__name__}: {error}"


def _run_there(shared: tuple[Dataset, list[Fold], range], task: Task) -> Trial | str:
    """Dask runs a task on each of a worker's threads, so each keeps to one."""
    (data, folds, keeping), (candidate, number) = shared, task
    with one_blas_thread(), one_thread():
        return run_trial(data, candidate, folds[number], number in keeping)
