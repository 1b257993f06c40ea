"""A program that runs scikit-learn on gpuserve's arrays and on NumPy's, and reports as JSON.

Usage: sklearn_compare.py DTYPE [all | CASE...]
A case that is run gives its fault, or else the numbers of its jobs and new plans, and the size of
its largest download in columns of the data. Any other case gives null.
"""

import json
import sys
import traceback
import warnings

import numpy as np
import sklearn
from sklearn_cases import ROWS, all_cases, make_data

import gpuserve as gs

TOLERANCES = {"float64": 1e-7, "float32": 2e-3}  # Of the largest magnitude in a result.


def compare(ours, expected, tolerance, where="the result"):
    if isinstance(expected, dict):
        assert ours.keys() == expected.keys(), f"{where} has {list(ours)}, not {list(expected)}"
        for key in expected:
            compare(ours[key], expected[key], tolerance, key)
    elif isinstance(expected, list | tuple):
        for pair in zip(ours, expected, strict=True):
            compare(*pair, tolerance, where)
    elif expected is None:
        assert ours is None, where
    else:
        ours, expected = np.asarray(ours), np.asarray(expected)
        assert (ours.shape, ours.dtype.kind) == (expected.shape, expected.dtype.kind), where
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1e-3)
        np.testing.assert_allclose(ours, expected, 0, tolerance * scale, err_msg=where)


def watch_downloads():
    """Returns a list that gains the size of each array that comes to the host."""
    sizes, to_host = [], gs._convert.to_host
    gs._convert.to_host = lambda node: sizes.append(node.size) or to_host(node)
    return sizes


def jobs_and_plans():
    stats = gs.default_device().request("GET", "/v1/stats")
    return np.array([stats["jobs"]["submitted"], stats["plans"]["misses"]])


def run_case(case, dtype, downloads):
    expected = case(make_data(np, dtype))
    before = jobs_and_plans()
    downloads.clear()
    try:
        with sklearn.config_context(array_api_dispatch=True):
            ours = case(make_data(gs, dtype))
        jobs, plans = (jobs_and_plans() - before).tolist()
        downloaded = max(downloads, default=0)
        compare(ours, expected, TOLERANCES[dtype])
    except Exception:
        return {"fault": traceback.format_exc(limit=-6)}
    return {"jobs": jobs, "plans": plans, "columns": downloaded / ROWS}


def main(dtype, *names):
    warnings.simplefilter("ignore", FutureWarning)  # Of deprecated estimators, which are not run.
    warnings.simplefilter("ignore", sklearn.exceptions.ConvergenceWarning)
    cases, downloads = all_cases(), watch_downloads()
    report = dict.fromkeys(cases)
    for name in cases if names == ("all",) else names:
        report[name] = run_case(cases[name], dtype, downloads)
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
