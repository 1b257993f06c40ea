"""scikit-learn, unchanged, on the Python package's arrays, against itself on NumPy's.

All the cases together compile over 500 kernels, so only a few run unless --every-estimator is set.
"""

import json
import re
from pathlib import Path

import pytest

from harness import model_python
from harness.daemon import ROOT

COMPARE = Path(__file__).parent / "harness/sklearn_compare.py"
PAGE = ROOT / "docs/guide/scikit-learn.md"

USUAL = ["PCA", "Ridge", "binary_logistic"]
# scikit-learn itself does part of these on the host, with a column of labels or of errors.
DOWNLOAD_A_COLUMN = [
    "CalibratedClassifierCV",
    "LabelBinarizer",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "balanced_accuracy_score",
    "cohen_kappa_score",
    "confusion_matrix",
    "d2_log_loss_score",
    "label_binarize",
    "log_loss",
    "median_absolute_error",
]
MOST_JOBS = 250  # Under half of the rows, so no case sends a job for each.


@pytest.fixture
def python(client):
    """Runs a Python that has scikit-learn, and gives what it prints."""
    model_python.require("sklearn")
    variables = {"GPUSERVE_URL": client.url, "GPUSERVE_NAMESPACE": client.namespace}
    return lambda *arguments, **more: model_python.run(*arguments, **variables, **more).stdout


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_results_match_numpys_and_the_data_stays_on_the_device(python, pytestconfig, dtype):
    every = pytestconfig.option.every_estimator
    if dtype == "float64" and not every:
        pytest.skip("--every-estimator")
    report = json.loads(python(COMPARE, dtype, *(["all"] if every else USUAL), SCIPY_ARRAY_API="1"))
    ran = {name: case for name, case in report.items() if case}
    assert not "".join(f"{name}: {case['fault']}" for name, case in ran.items() if "fault" in case)
    for name, case in ran.items():
        assert case["columns"] < (2 if name in DOWNLOAD_A_COLUMN else 1), name
        assert case["jobs"] < MOST_JOBS, name

    # Each of the solver's steps sends three jobs, whose plans are those of the step before.
    assert ran["binary_logistic"]["jobs"] > 40
    assert ran["binary_logistic"]["plans"] < 20

    if PAGE.exists():  # A bundle has no manual.
        estimators = {name.partition(".")[0] for name in report if name[0].isupper()}
        section = PAGE.read_text().partition("## What runs")[2].partition("\n## ")[0]
        assert set(re.findall(r"`([A-Z]\w+)`", section)) == estimators


def test_without_dispatch_the_result_is_right_and_a_large_download_is_explained(python):
    text = """
import warnings, numpy as np, gpuserve as gs
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

data = np.random.default_rng(0).random((50_000, 4))
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    np.asarray(gs.asarray(data))
    PCA(2).fit(gs.asarray(data[:1000]))
    assert not caught
    for estimator in PCA(2), StandardScaler():
        np.testing.assert_equal(
            estimator.fit_transform(gs.asarray(data)), estimator.fit_transform(data)
        )
for warning in caught:
    print(warning.message)
"""
    warnings = python("-c", text).splitlines()
    assert len(warnings) >= 2
    for warning in warnings:
        assert re.search(r"downloading an array of 1\.5 MiB.*array_api_dispatch=True", warning)
