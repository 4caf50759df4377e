import pytest

from cpl_core import watching
from cpl_core.cli.console import progress_bars


def lines_of(watcher, seconds, monkeypatch, capsys):
    """By second, what it says of three runs that take this long."""
    said = {}
    for second in range(seconds + 1):
        monkeypatch.setattr(watching.time, "monotonic", lambda second=second: 1000.0 + second)
        watcher.training("run", 0, 3 * second / seconds, 3)
        said[second] = capsys.readouterr().err.strip()
    monkeypatch.undo()
    return {second: line for second, line in said.items() if line}


@pytest.mark.parametrize(("seconds", "left"), [(600, "10 minutes"), (700, "11 minutes"), (50, None)])
def test_python_says_once_and_soon_how_long_long_work_will_take(seconds, left, monkeypatch, capsys):
    said = {11: f"Training 3 runs: 2% done, and about {left} to go."} if left else {}
    assert lines_of(watching.WARNING, seconds, monkeypatch, capsys) == said


def test_a_piped_command_says_so_every_minute(monkeypatch, capsys):
    with progress_bars() as watcher:
        said = lines_of(watcher, 240, monkeypatch, capsys)
    assert (
        list(said) == [11, 72, 133, 194]
        and said[133] == "Training 3 runs: 55% done, and about 2 minutes to go."
    )


def test_the_wait_for_workers_is_not_taken_for_the_pace(monkeypatch):
    pace, left = watching.Pace(), []
    for second in range(36):
        monkeypatch.setattr(watching.time, "monotonic", lambda second=second: second)
        pace.hear("Comparing", max(0, second - 30) / 100)
        left.append(pace.seconds_left)
    assert left == [None] * 33 + [pytest.approx(seconds) for seconds in (97, 96, 95)]
