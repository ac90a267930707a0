import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import opmill
from integrations.samples import CATALOGUE, ROOT
from opmill import ops


class Wrapper:
    def __array__(self, dtype=None, copy=None):
        return np.array([3.0, 4.0])


@pytest.mark.parametrize(
    "x",
    [
        Wrapper(),
        pd.Series([3.0, 4.0], index=[7, 2]),
        pd.Index([3, 4]),
        pd.DataFrame({"a": [3], "b": [4.0]}),
        pd.Series([3, 4], dtype="category"),
        pd.Series([3, 0, 4], dtype="Sparse[float]"),
        pd.Series([3, 4], dtype="Int64"),
        pd.array([3, 4], dtype="Float32"),
    ],
    ids=lambda x: f"{type(x).__name__}-{getattr(x, 'dtype', '')}",
)
def test_array_likes(x):
    assert ops.norm2(x) == 5


def test_a_loss_and_its_gradient_from_columns():
    frame = pd.DataFrame({"y": [1, 2], "p": [2.0, 5.0], "w": pd.array([True, False])})
    loss, gradient = opmill.value_and_grad(ops.mean_squared_error)(frame.y, frame.p, frame.w)
    assert (loss, gradient.tolist()) == (1, [2, 0])


def test_a_column_or_a_table_may_stand_left_of_a_traced_value():
    table, y = pd.DataFrame({"a": [1.0, 2], "b": [0.0, 5]}), pd.Series([1.0, 3], index=[7, 2])
    gradient = opmill.grad(lambda w: ((y - w) ** 2).sum() + (table * w).sum())(np.zeros(2))
    assert gradient.tolist() == [1, -1]


def test_a_table_of_mixed_types_is_told_how_to_convert():
    table = pd.DataFrame({"a": [True], "b": [2.0]})
    with pytest.raises(TypeError, match=r"to_numpy\(float\)"):
        ops.sum(table)
    assert ops.sum(table.to_numpy(float)) == 3


@pytest.mark.parametrize("dtype", ["Int64", "Float64"])
def test_a_missing_number_is_nan(dtype):
    labels = pd.Series([3, None], dtype=dtype)
    assert np.isnan(ops.norm2(labels))
    assert ops.mean_squared_error(labels, [0, 0], labels.notna()) == 9


@pytest.mark.parametrize(
    "x",
    [
        pd.Series([True, None], dtype="boolean"),
        pd.DataFrame({"a": [3, None], "b": [4, 1]}, dtype="Int64"),
        pd.Series(["3"]),
        pd.Series(pd.to_datetime(["2020-01-01"])),
    ],
)
def test_columns_that_are_not_plain_numbers_are_refused(x):
    with pytest.raises(TypeError, match="norm2: x has dtype"):
        ops.norm2(x)


def test_a_missing_class_is_refused():
    with pytest.raises(TypeError, match="labels has dtype float64; it must be integers"):
        ops.sparse_softmax_cross_entropy(np.zeros((2, 2)), pd.array([1, None]))


def test_memory_maps_are_read_and_written_in_place(tmp_path):
    np.save(tmp_path / "x.npy", np.full(10**6, -2, np.float32))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    out = np.memmap(tmp_path / "out", np.float32, "w+", shape=x.shape)
    assert type(ops.abs(x[:1])) is np.ndarray
    tracemalloc.start()
    norm, result = ops.norm2(x), ops.abs(x, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (norm, result is out, peak < x.nbytes / 4) == (2000, True, True)
    assert (np.fromfile(tmp_path / "out", np.float32) == 2).all()


def test_a_type_checker_sees_every_signature(tmp_path):
    header = ["import numpy as np", "from opmill import ops", "x = np.ones(3)"]
    header += ["ops.huber_loss(x, [1.0, 2, 3], weights=x, delta=2, reduction='sum')"]
    wrong = [f"ops.{name}(x, no_such_option=1)" for name in CATALOGUE]
    (tmp_path / "user.py").write_text("\n".join([*header, *wrong, "ops.l2_loss(x, reduction='')"]))
    roots = os.pathsep.join(str(ROOT / folder) for folder in ("src", "generated", "codegen"))
    report = subprocess.run(
        [sys.executable, "-m", "mypy", "--follow-imports=silent", "user.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": roots},
        capture_output=True,
        text=True,
    ).stdout
    assert report.count('Unexpected keyword argument "no_such_option"') == len(CATALOGUE)
    assert 'Argument "reduction"' in report
    assert not [line for line in range(1, 5) if f"user.py:{line}:" in report]
