import os
import re
import subprocess
import sys

import numpy as np

from integrations.samples import ROOT


def figures(example, cache):
    """The numbers on each printed line, by the line's first word."""
    command = [sys.executable, ROOT / "examples" / example]
    printed = subprocess.check_output(command, env=os.environ | {"OPMILL_CACHE": cache}, text=True)
    return {
        line.split()[0]: np.array(re.findall(r"-?[\d.]+", line), float)
        for line in printed.splitlines()
    }


def test_lightgbm_does_better_with_the_users_own_loss(pack_cache):
    lines = figures("lightgbm_own_loss.py", pack_cache)
    assert (lines["linex"][1:] < 0.8 * lines["squared"][1:]).all()


def test_the_cluster_recovers_the_coefficients(pack_cache):
    lines = figures("dask_logistic_regression.py", pack_cache)
    np.testing.assert_allclose(lines["fitted"], lines["true"], atol=0.02)
