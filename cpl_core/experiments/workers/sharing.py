"""The one loop that sees work through, on this machine or on a cluster."""

from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import ExitStack, suppress
from functools import cache

from cpl_core.experiments.workers.backlog import Running, Task
from cpl_core.experiments.workers.cluster import cluster_crew
from cpl_core.experiments.workers.local import local_crew
from cpl_core.experiments.workers.work import Item, Outcome, Result, Work
from cpl_core.watching import Watcher

_POLL_SECONDS = 2.0


def _remove_progress(*tasks: Task) -> None:
    for task in tasks:
        with suppress(OSError):
            task.progress.unlink()


def share_out(
    work: Work[Item, Result], workers: int | None, address: str | None, watcher: Watcher
) -> list[Outcome[Item, Result]]:
    """Every item's outcome, in the order in which they ended. `address` is a Ray cluster's."""
    outcomes, running, shown = list[Outcome[Item, Result]](), Running(), float(work.done)
    note, total = cache(watcher.note), work.done + work.size  # Each note once.
    watcher.progress(work.title, shown, total)
    with ExitStack() as held:
        held.callback(lambda: _remove_progress(*running.values()))
        crew = held.enter_context(cluster_crew(work, address) if address else local_crew(work, workers, note))
        while crew.backlog.for_gpus or crew.backlog.for_cores or running:
            crew.start_more(running)
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                _remove_progress(task := running.pop(future))
                if (error := future.exception()) is None:
                    ended, notes = future.result()
                elif reason := crew.give_up(task, error):
                    ended, notes = [(item, reason) for item in task.items], []
                else:
                    continue
                crew.backlog.end(task)
                outcomes += ended
                for text in notes:
                    note(text)
            shown = max(shown, work.done + len(outcomes) + sum(map(Task.read_progress, running.values())))
            watcher.progress(work.title, shown, total)
    return outcomes
