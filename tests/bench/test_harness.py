import os
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from tools.bench import _bandwidth, _process, _report, _studies, _sweep, _table, _worker
from tools.bench.__main__ import main
from tools.bench._cases import TABLE, Case, draw
from tools.bench._options import Options
from tools.bench._race import Entrant, Result, Timing, run_all
from tools.bench._reference import Reference

HUBER = Case("huber_loss", (100,), grad=True)


def options(*patterns):
    return Options(list(patterns), rounds=1, contenders=["numpy"], seed=None, count=1)


def cells(text, label):
    (line,) = [line for line in text.splitlines() if line.startswith(f"| {label} ")]
    return [cell.strip() for cell in line.strip("|").split("|")][1:]


def test_every_process_draws_the_same_data():
    with _process.start(threads=1) as worker:
        theirs = worker.submit(draw, HUBER).result()
    np.testing.assert_array_equal(theirs.arrays, draw(HUBER).arrays)


def test_workers_get_their_threads_and_no_cpu_override(monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    with _process.start(threads=3) as worker:
        assert worker.submit(os.getenv, "OPENBLAS_CORETYPE").result() is None
        assert worker.submit(os.getenv, "OMP_NUM_THREADS").result() == "3"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda gradient: gradient * 1.01, "relative error"),
        (lambda gradient: np.append(gradient[:-1], np.float32("nan")), "relative error of nan"),
        (lambda gradient: gradient[:, None], r"\(100, 1\)"),
        (lambda gradient: gradient.astype(np.float64), "is float64"),
    ],
)
def test_a_wrong_result_is_refused(spoil, message):
    reference = Reference(HUBER)
    value, gradient = (result.astype(np.float32) for result in reference.results)
    reference.check([value, gradient])
    with pytest.raises(ValueError, match=message):
        reference.check([value, spoil(gradient)])


def test_a_failing_contender_is_reported_and_the_others_are_timed(capsys):
    entrants = {name: Entrant(name, 1) for name in ("missing", "numpy")}
    (result,) = run_all([HUBER], entrants, Timing(rounds=2, seconds=0.001))
    assert result.failed == ["missing"]
    assert list(result.seconds) == ["numpy"]
    assert result.bytes_moved == 4 * (4 * 100 + 1)
    assert "missing failed on huber_loss +g 100" in capsys.readouterr().err


def test_the_table_compares_with_the_fastest_peer_of_each_case():
    results = [
        Result(TABLE[0], 1000, {"opmill": 1e-6, "numpy": 8e-6, "torch": 32e-6}),
        Result(TABLE[1], 1000, {"opmill": 4e-6, "numpy": 8e-6, "torch": 2e-6}),
    ]
    text = _table.render(results, ["opmill", "numpy", "torch"], bandwidth=2e9)
    assert cells(text, "l2_loss 128") == ["1.00", "8.00", "32.0", "8.00", "32.0", "8.00", "50%"]
    assert cells(text, "Geometric mean") == ["2.00", "8.00", "8.00", "2.00", "4.00", "4.00", ""]


def test_the_chart_names_each_case_and_its_fastest_peer(tmp_path):
    from tools.bench import _chart

    _chart.save([Result(HUBER, 1, {"opmill": 2, "jax": 1, "numpy": 3})], tmp_path / "chart.svg")
    chart = (tmp_path / "chart.svg").read_text("utf-8")
    assert str(HUBER) in chart
    assert "0.50 vs jax.jit" in chart


def test_patterns_need_all_their_words_and_are_alternatives():
    chosen = options("norm2 float64", "gelu").select(TABLE)
    assert list(map(str, chosen)) == ["norm2 500000x3 axis 1 float64", "gelu 4M"]
    with pytest.raises(SystemExit, match="no case matches 'nothing'"):
        options("nothing").select(TABLE)


def test_a_seed_draws_its_own_shapes():
    assert _sweep.all_series(1) == _sweep.all_series(1)
    assert _sweep.all_series(1) != _sweep.all_series(2)
    for series in _sweep.all_series(1):
        assert len(set(series.cases)) == len(series.cases)


@pytest.mark.parametrize(
    ("costs", "cliffs"),
    [([4, 2, 1, 1], []), ([1, 1, 2, 2], [2]), ([1, 1, 5, 1], [2]), ([9, 1, 1, 1], [0])],
)
def test_cliffs_are_told_from_the_ordinary_cost_of_short_rows(costs, cliffs):
    assert [i for i in range(4) if _sweep.is_cliff([2, 4, 8, 16], costs, i)] == cliffs


def test_the_busy_process_has_a_time_limit():
    with pytest.raises(TimeoutError), _studies.busy_process(limit_seconds=1):
        time.sleep(3)


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(_report, "PAGE", tmp_path / "speed.md")
    _report.PAGE.write_text("a\n<!-- bench:cliffs -->\nold\n<!-- /bench:cliffs -->\nz\n")
    return _report.PAGE


def test_write_replaces_only_its_section(page):
    main(["sweep", "--contenders", "numpy", "-k", "l2_loss +g 74 float64", "--write"])
    text = page.read_text("utf-8")
    assert text.startswith("a\n<!-- bench:cliffs -->\n| Case")
    assert text.endswith(".\n<!-- /bench:cliffs -->\nz\n")
    assert float(cells(text, "l2_loss +g (37n) float64")[0].replace(",", "")) > 0
    assert "\nold\n" not in text


def test_write_refuses_a_page_without_its_markers(page, capsys):
    before = page.read_text()
    with pytest.raises(SystemExit):
        main(["model", "--write"])
    assert "needs <!-- bench:model -->" in capsys.readouterr().err
    assert page.read_text() == before


def test_the_reader_is_timed_though_it_computes_nothing(monkeypatch):
    monkeypatch.setattr(_bandwidth, "REDUCTIONS", [Case("l2_loss", (100_000,))])
    ours, reading, share = cells(_bandwidth.bandwidth(options()).text, "l2_loss 100000")
    assert float(share.strip("%").replace(",", "")) == pytest.approx(
        100 * float(reading) / float(ours), rel=0.02, abs=1
    )


def test_pauses_are_not_counted_in_a_call(monkeypatch):
    clock = [0.0]

    def advance(seconds):
        clock[0] += seconds

    stopwatch = _worker._Stopwatch(partial(advance, 0.25))
    stopwatch.timer.timer = lambda: clock[0]
    monkeypatch.setattr(_worker, "time", SimpleNamespace(monotonic=lambda: clock[0], sleep=advance))
    monkeypatch.setattr(_worker, "_loaded", [stopwatch])
    assert _worker.mean_time_between_pauses(seconds=10, pause=2) == 0.25
    assert clock == [5 * 2.25]
