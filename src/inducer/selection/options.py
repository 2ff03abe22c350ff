"""What the user may ask of the main job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from inducer.catalog import Task
from inducer.errors import InputError
from inducer.selection.choices import unknown_name
from inducer.theory.checks import check_fraction

PREFERENCES = ("accurate", "single", "simple")


@dataclass(frozen=True)
class JobOptions:
    """The options of `inducer fit`, under the same names. None or empty means the default."""

    target: str
    task: Task | None = None
    metric: str | None = None
    positive: str | None = None
    learners: Sequence[str] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    holdout: float | None = None
    refit: bool = False
    seed: int = 0
    jobs: int = -1
    more_rows: bool = False
    precision: float | None = None  # Implies more_rows.
    costs: Mapping[str, float] = field(default_factory=dict)
    prefer: str = "accurate"
    budget: float | None = None
    scheduler: str | None = None
    on_interrupt: Callable[[], None] = lambda: None  # Called when Ctrl-C has ended the search but not the job.

    def __post_init__(self) -> None:
        if self.task not in (None, "classification", "regression"):
            raise unknown_name("task", str(self.task), ["classification", "regression"])
        if self.holdout is not None and not 0 <= self.holdout < 1:
            raise InputError(f"--holdout is a fraction from 0 to below 1, such as 0.2; got {self.holdout:g}.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed is a whole number from 0 to {2**32 - 1}; got {self.seed}.")
        if self.jobs < 1 and self.jobs != -1:
            raise InputError(f"--jobs is a number of cores, or -1 for all; got {self.jobs}.")
        if self.prefer not in PREFERENCES:
            raise unknown_name("preference", self.prefer, PREFERENCES)
        if self.budget is not None and not self.budget > 0:
            raise InputError(f"--budget is a number of seconds above 0; got {self.budget:g}.")
        if self.precision is not None:
            check_fraction("precision", self.precision)
        if self.group is not None and self.time is not None:
            raise InputError("--group and --time split the rows in different ways. Give only one of them.")
