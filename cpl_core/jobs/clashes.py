"""Whether a job's folder holds other work, which would refuse it: python -m cpl_core.jobs.clashes < job.json"""

import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

from cpl_core.common.errors import UserError, explain
from cpl_core.common.garbage import collect_seldom
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.jobs.queue import JobState, worker_environment
from cpl_core.jobs.requests import Request, Writing, sweep_of
from cpl_core.settings import TrainingRequest


def require_no_clash(request: Writing) -> None:
    """The job's own checks, before it is queued. They load torch and the user's code, so another process does them."""
    if not any(Path(request.out).glob("*")):
        return
    checked = subprocess.run(
        [sys.executable, "-m", __name__],
        input=JobState(request=request).model_dump_json().encode(),
        env=worker_environment(),
        capture_output=True,
    )
    if checked.returncode == 0 and checked.stdout:
        raise UserError(checked.stdout.decode())


def _refusal(request: Request) -> str:
    from cpl_core.training.command import planned_runs
    from cpl_core.training.sweeping import swept_requests

    try:
        if isinstance(request, ComparisonRequest):
            from cpl_core.experiments.comparison.command import check_comparison

            check_comparison(request)
        elif isinstance(request, TrainingRequest):
            for point in swept_requests(request, sweep_of(request)):
                for run in planned_runs(point):
                    run.is_pending()
    except UserError as error:
        return explain(error)
    return ""


if __name__ == "__main__":
    collect_seldom()
    with redirect_stdout(sys.stderr):
        refusal = _refusal(JobState.model_validate_json(sys.stdin.buffer.read()).request)
    sys.stdout.buffer.write(refusal.encode())
