import time

from dtl.job import progress


def test_work_on_the_single_node_is_told_of(monkeypatch):
    lines = []
    monkeypatch.setattr(progress, "say", lines.append)
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.001)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    with (shown := progress.Progress()).shown():
        shown.open_stage = lambda: "calibration"
        shown.begin("predictions", "score", 2)
        shown.advance("predictions", "score", 2)
        deadline = time.monotonic() + 30
        while not lines[-1].endswith("calibration: working in the main process"):
            assert time.monotonic() < deadline
            time.sleep(0.001)
