import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import opmill
from opmill import _engine, ops

needs_openmp = pytest.mark.skipif(not _engine.HAS_OPENMP, reason="built without OpenMP")


@pytest.fixture(autouse=True)
def _restore_thread_count():
    count = opmill.get_num_threads()
    yield
    opmill.set_num_threads(count)


def run_python(code, **environment):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def results(x):
    weights = np.abs(x) * (x > -1)
    yield from opmill.value_and_grad(ops.sigmoid_cross_entropy)(x > 0.5, x, weights)
    yield opmill.grad(ops.l2_loss, wrt="weights")(x, weights[:1])
    yield opmill.vjp(ops.layer_norm, x, x[0], wrt="scale")[1](weights)
    for axis in (0, 1, None):
        yield ops.norm2(x, axis=axis)
        yield ops.log_softmax(x, axis=axis)
        yield from opmill.value_and_grad(ops.softmax_cross_entropy)(weights, x, axis=axis)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(700, 900), (200_001, 3), (3, 200_001)])
def test_the_same_bits_at_every_thread_count(dtype, shape):
    x = np.random.default_rng(0).normal(size=shape).astype(dtype)
    outcomes = set()
    for count in (1, 2, 3, 7):
        outcome = []
        opmill.set_num_threads(count)
        for result in results(x):
            outcome.append(result.tobytes())
            opmill.set_num_threads(count)  # ends any rest that a stall has earned the threads
        outcomes.add(tuple(outcome))
    assert len(outcomes) == 1


def test_calls_from_several_python_threads():
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=(rows, 300)) for rows in (1, 7, 200, 500)] * 6

    def outcome(x):
        return [result.tobytes() for result in results(x)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, arrays)) == list(map(outcome, arrays))


def short_calls():
    """Each is two or more tasks, and too short for the cost of OpenMP to vanish."""
    x = np.random.default_rng(0).normal(size=(3, 60_000)).astype(np.float32)
    x[2, -1] = 1e30  # widens the last task
    return [
        *(partial(ops.l2_loss, row) for row in x),
        partial(ops.gelu, x[0, :25_000]),
        partial(ops.huber_loss, x[0], x[1], abs(x[2])),  # two tasks for each thread, with totals
        partial(ops.norm2, x[2]),
        partial(ops.log_softmax, x[1, :30_000].reshape(-1, 100)),
    ]


def repeat(calls, times):
    """The different outcomes of a tight loop over these calls."""
    return {tuple(call().tobytes()[-64:] for call in calls) for _ in range(times)}


def test_a_tight_loop_of_short_calls_gives_the_bits_of_one_thread():
    calls = short_calls()
    opmill.set_num_threads(1)
    expected = repeat(calls, 1)
    opmill.set_num_threads(2)
    assert repeat(calls, 500) == expected
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(repeat, [calls] * 3, [200] * 3)) == [expected] * 3


def test_a_tight_loop_reports_a_failed_check_in_its_last_task():
    opmill.set_num_threads(2)
    logits, labels = np.zeros((400, 30), np.float32), np.zeros(400, int)
    wrong = np.append(labels[1:], 30)
    for _ in range(20):
        repeat([partial(ops.sparse_softmax_cross_entropy, logits, labels)], 200)
        with pytest.raises(ValueError, match="labels"):
            ops.sparse_softmax_cross_entropy(logits, wrong)


# At every vector width, this size is enough for the helper and too little for OpenMP's threads.
_START_HELPER = """
    import os, signal, time, numpy as np, opmill
    opmill.set_num_threads(2)
    x = np.ones(48_000, np.float32)

    def start_helper():
        others = lambda: time.process_time() - time.thread_time()
        before = others()
        while others() < before + 0.002:
            assert {opmill.ops.l2_loss(x) for _ in range(2000)} == {24_000}
"""


@needs_openmp
@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_helper_of_a_tight_loop_ends_after_it():
    code = """
    before = len(os.listdir("/proc/self/task"))  # an emulator has a thread of its own
    start_helper()
    while len(os.listdir("/proc/self/task")) > before:
        time.sleep(0.001)
    print("ended")
    """
    assert run_python(_START_HELPER + code, OPENBLAS_NUM_THREADS="1") == "ended"


@needs_openmp
def test_a_child_forked_in_a_tight_loop_gets_its_own_helper(monkeypatch):
    monkeypatch.delenv("KMP_INIT_AT_FORK", raising=False)
    code = """
    start_helper()
    if os.fork() == 0:
        signal.alarm(60)
        start_helper()
        os._exit(0)
    print(os.wait()[1])
    """
    assert run_python(_START_HELPER + code, OPENBLAS_NUM_THREADS="1") == "0"


@pytest.mark.parametrize("environment", [{}, {"KMP_INIT_AT_FORK": "FALSE"}], ids=str)
def test_a_child_forked_after_a_threaded_call(environment, monkeypatch):
    monkeypatch.delenv("KMP_INIT_AT_FORK", raising=False)  # scikit-learn sets it
    code = """
        import os, signal, numpy as np, opmill
        opmill.set_num_threads(2)
        x = np.ones(4_000_000)
        opmill.ops.norm2(x)
        if os.fork() == 0:
            signal.alarm(60)
            opmill.set_num_threads(2)
            os._exit(int(opmill.ops.norm2(x) != 2000))
        print(os.wait()[1], opmill.ops.norm2(x))
    """
    assert run_python(code, **environment) == "0 2000.0"


@pytest.mark.parametrize("loading", ["_norms_kernels", "_executor"])
def test_a_child_forked_during_another_threads_first_call(loading):
    code = f"""
        import os, signal, sys, threading, time, numpy as np
        from opmill import ops
        has_begun = threading.Event()

        def dawdle(event, arguments):
            if event == "import" and arguments[0].endswith({loading!r}) and not has_begun.is_set():
                has_begun.set()
                time.sleep(0.3)

        sys.addaudithook(dawdle)
        threading.Thread(target=ops.norm2, args=[np.ones(4)]).start()
        assert has_begun.wait(60)
        if os.fork() == 0:
            signal.alarm(20)
            os._exit(int(ops.norm2(np.ones(9)) != 3))
        print(os.wait()[1])
    """
    assert run_python(code) == "0"


@needs_openmp
@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_omp_num_threads_sets_how_many_threads_run():
    printed = run_python(
        """
        import os, numpy as np, opmill
        before = len(os.listdir("/proc/self/task"))
        opmill.ops.norm2(np.ones(4_000_000))
        print(opmill.get_num_threads(), len(os.listdir("/proc/self/task")) - before + 1)
        """,
        OMP_NUM_THREADS="3",
    )
    assert printed == "3 3"


@pytest.mark.skipif(sys.platform != "linux", reason="sets the affinity")
def test_the_default_follows_the_affinity():
    printed = run_python("""
        import os
        os.environ.pop("OMP_NUM_THREADS", None)
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import opmill
        print(opmill.get_num_threads())
    """)
    assert printed == "1"


@needs_openmp
def test_threadpoolctl_limits_the_threads():
    printed = run_python(
        """
        import opmill, threadpoolctl
        opmill.set_num_threads(5)
        with threadpoolctl.threadpool_limits(1):
            print(opmill.get_num_threads())
        print(opmill.get_num_threads())
        """,
        OMP_NUM_THREADS="2",
    )
    assert printed.split() == ["1", "5"]


@needs_openmp
def test_openmps_count_raises_the_default_but_not_a_count_that_was_set():
    printed = run_python(
        """
        import opmill.ops, threadpoolctl
        with threadpoolctl.threadpool_limits(4):
            print(opmill.get_num_threads())
        opmill.set_num_threads(1)
        with threadpoolctl.threadpool_limits(4):
            print(opmill.get_num_threads())
        """,
        OMP_NUM_THREADS="2",
    )
    assert printed.split() == ["4", "1"]


@needs_openmp
def test_the_count_holds_in_other_python_threads():
    opmill.set_num_threads(3)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(opmill.get_num_threads).result() == 3


def test_a_count_below_one_is_refused():
    with pytest.raises(ValueError, match="at least 1"):
        opmill.set_num_threads(0)


def test_importing_changes_no_floating_point_mode():
    printed = run_python("""
        import numpy as np, opmill
        opmill.ops.norm2(np.ones(4_000_000, np.float32))
        print(float("5e-324") * 2, np.float32(1e-40) * np.float32(2) > 0, 1 + float("1e-17"))
    """)
    assert printed == "1e-323 True 1.0"


@pytest.mark.parametrize("size", [20_000, 1_000_000], ids=["helper", "team"])
def test_other_threads_flush_subnormal_numbers_only_if_the_caller_does(size):
    torch = pytest.importorskip("torch")
    x = np.full(size, -95, np.float32)
    opmill.set_num_threads(2)
    for flushes in (False, True, False):
        torch.set_flush_denormal(flushes)
        try:
            samples = {ops.exp(x)[:: size // 50].tobytes() for _ in range(30_000_000 // size)}
        finally:
            torch.set_flush_denormal(False)
        assert samples == {50 * (bytes(4) if flushes else ops.exp(x[0]).tobytes())}


def test_calling_an_op_imports_nothing_of_the_generator():
    printed = run_python("""
        import sys, opmill
        opmill.ops.norm2([3, 4])
        print({"Cython", "jinja2", "yaml", "scipy", "opmill_codegen"} & set(sys.modules))
    """)
    assert printed == "set()"
