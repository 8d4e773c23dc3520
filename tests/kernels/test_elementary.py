import numba
import numpy as np
from numpy.testing import assert_allclose

from demarcate.kernels.elementary import exp_nonpositive, log_positive


@numba.njit
def exps_and_logs(xs, positives):
    return [exp_nonpositive(x) for x in xs], [log_positive(x) for x in positives]


def test_exp_and_log_are_good_to_the_last_digits():
    xs = np.append(-np.geomspace(1e-20, 707, 5000), [0, -800, -1e300, -np.inf])
    positives = np.append(np.geomspace(1e-300, 1e300, 5000), 1 + np.geomspace(1e-16, 30, 5000))
    exps, logs = exps_and_logs(xs, positives)
    assert_allclose(exps, np.exp(xs), rtol=5e-16)
    assert_allclose(logs, np.log(positives), rtol=1e-15)
