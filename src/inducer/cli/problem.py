"""The options that `fit` and `study` share: what is to be learned, and from which rows."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from typer import Option

from inducer.cli.arguments import Ignore, Jobs, Positive, parse_params

if TYPE_CHECKING:
    from inducer.selection.options import JobOptions

_Params = Annotated[
    list[str] | None, Option("--set", metavar="PARAM=VALUE", help="Fix it in every learner that has it. Repeatable.")
]
_Task = Annotated[
    Literal["classification", "regression"] | None,
    Option(metavar="KIND", help="classification or regression. Default: guessed from the target."),
]
_Group = Annotated[str | None, Option(metavar="COL", help="Keep rows that share this value on one side of each split.")]
_Time = Annotated[str | None, Option(metavar="COL", help="Learn from earlier rows and test on later ones.")]
_Weight = Annotated[str | None, Option(metavar="COL", help="How much each row counts.")]
_Seed = Annotated[int, Option(metavar="N", help="Fixes the splits and the learners' random draws.")]


class Problem(NamedTuple):
    target: Annotated[str, Option(metavar="COL", help="The column to predict.")]
    task: _Task = None
    positive: Positive = None
    ignore: Ignore = None
    group: _Group = None
    time: _Time = None
    weight: _Weight = None
    params: _Params = None
    seed: _Seed = 0
    jobs: Jobs = -1

    def job_options(self, **more: Any) -> "JobOptions":
        from inducer.selection.options import JobOptions

        given: dict[str, Any] = self._asdict() | {"ignore": self.ignore or (), "params": parse_params(self.params)}
        return JobOptions(**given, **more)
