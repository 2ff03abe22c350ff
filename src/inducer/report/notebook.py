"""A job's result as Jupyter shows it."""

from typing import Any, Self

from inducer.report import wording
from inducer.selection.result import Result


class ResultDict(dict[str, Any]):
    """The content of result.json. It also keeps its summary in words, but no rows."""

    _summary: dict[str, Any]

    @classmethod
    def of(cls, result: Result) -> Self:
        made = cls(result.as_json())
        made._summary = {
            "verdict": wording.verdict(result),
            "findings": [finding.message for finding in result.findings],
            "grids": [wording.leaderboard_grid(result), wording.trial_grid(result)],
        }
        return made

    def _repr_html_(self) -> str:
        from inducer.report.templating import render

        return render("result.html.j2", keys=list(self), **self._summary)
