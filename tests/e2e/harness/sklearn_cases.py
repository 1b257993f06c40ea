"""Uses of scikit-learn, each of which runs on the arrays of whichever library it is given."""

import functools
import inspect
from types import SimpleNamespace

import numpy as np
from sklearn import base, metrics, model_selection, preprocessing, utils
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

ROWS, COLUMNS = 540, 4  # So that even a column is too long to live on the host.
FEW = 7
STEPS = 12  # In float32, rounding would decide at which step a longer fit stops.

RIDGE = Ridge(solver="svd")
ALPHAS = {"alpha": [0.1, 500.0]}
SEARCH = {"estimator": RIDGE, "cv": 2}
# Each estimator runs with each of its settings, or else with its defaults.
SETTINGS = {
    "CalibratedClassifierCV": [
        {"estimator": LinearDiscriminantAnalysis(), "method": "temperature", "cv": 2}
    ],
    "FeatureUnion": [{"transformer_list": [("a", PCA(2)), ("b", preprocessing.MinMaxScaler())]}],
    "GaussianMixture": [
        {"n_components": 3, "init_params": start, "covariance_type": kind, "max_iter": 3}
        for start, kind in [("random", "full"), ("random_from_data", "diag")]
    ],
    "GridSearchCV": [SEARCH | {"param_grid": ALPHAS}],
    "HalvingGridSearchCV": [SEARCH | {"param_grid": ALPHAS}],
    "HalvingRandomSearchCV": [
        SEARCH | {"param_distributions": ALPHAS, "n_candidates": 2, "min_resources": "exhaust"}
    ],
    "LogisticRegression": [{"max_iter": STEPS}],
    "Nystroem": [{"n_components": FEW}],
    "PCA": [
        {"n_components": 2},
        {"n_components": 0.8, "svd_solver": "full", "whiten": True},
        {"n_components": 2, "svd_solver": "randomized", "power_iteration_normalizer": "QR"},
    ],
    "RandomizedSearchCV": [SEARCH | {"param_distributions": ALPHAS, "n_iter": 2}],
    "Ridge": [{"solver": "svd"}],
    "RidgeClassifier": [{"solver": "svd"}],
}
# The documentation of scikit-learn 1.9 lists these, though their tags do not.
UNTAGGED = [
    "HalvingGridSearchCV",
    "HalvingRandomSearchCV",
    "LabelBinarizer",
    "MaxAbsScaler",
    "RidgeClassifier",
    "RidgeClassifierCV",
]
METHODS = ["transform", "predict", "predict_proba", "decision_function", "score_samples"]

# The metrics that it lists, by the data that they take.
METRICS = {
    ("label", "guess"): """accuracy_score balanced_accuracy_score cohen_kappa_score confusion_matrix
        f1_score fbeta_score hamming_loss jaccard_score multilabel_confusion_matrix precision_score
        precision_recall_fscore_support recall_score zero_one_loss""",
    ("flag", "chance"): """average_precision_score brier_score_loss d2_brier_score d2_log_loss_score
        det_curve log_loss precision_recall_curve roc_curve""",
    ("amount", "estimate"): """d2_absolute_error_score d2_pinball_score d2_tweedie_score
        explained_variance_score max_error mean_absolute_error mean_absolute_percentage_error
        mean_gamma_deviance mean_pinball_loss mean_poisson_deviance mean_squared_error
        mean_squared_log_error mean_tweedie_deviance median_absolute_error r2_score
        root_mean_squared_error root_mean_squared_log_error""",
    ("x", "label"): "calinski_harabasz_score",
    ("x", "few"): """additive_chi2_kernel chi2_kernel cosine_distances cosine_similarity
        euclidean_distances laplacian_kernel linear_kernel manhattan_distances pairwise_distances
        pairwise_distances_argmin pairwise_kernels polynomial_kernel rbf_kernel sigmoid_kernel""",
    ("x", "other"): "paired_cosine_distances paired_euclidean_distances paired_manhattan_distances",
}


def make_data(xp, dtype):
    """The seed is fixed, since a solver that stops one step sooner gives other digits."""
    rng = np.random.default_rng(0)
    label = rng.permutation(ROWS) % 3
    x = rng.random((ROWS, COLUMNS)) * [1, 2, 3, 4] + rng.random((3, COLUMNS))[label]
    amount = x @ rng.random(COLUMNS) + rng.random(ROWS)
    floats = {
        "x": x,
        "few": rng.random((FEW, COLUMNS)),
        "other": rng.random(x.shape),
        "kernel": x[:30] @ x[:30].T,
        "amount": amount,
        "estimate": amount + rng.random(ROWS),
        "chance": (rng.random(ROWS) + (label == 1) / 2) / 1.6,
        "weight": rng.random(ROWS) + 0.5,
    }
    guess = np.where(rng.random(ROWS) < 0.3, 1, label)
    arrays = {"label": label, "guess": guess, "flag": (label == 1).astype(int)}
    arrays |= {name: array.astype(dtype) for name, array in floats.items()}
    return SimpleNamespace(**{name: xp.asarray(array) for name, array in arrays.items()})


def estimators():
    """All that have the tag, in any of their settings, and those that should."""
    for name, kind in utils.all_estimators():
        for number, settings in enumerate(SETTINGS.get(name, [{}])):
            try:
                estimator = kind(**settings)
                tagged = utils.get_tags(estimator).array_api_support
            except (TypeError, AttributeError):  # It wraps another estimator, and was given none.
                assert "array_api_support" not in inspect.getsource(kind), f"{name} needs SETTINGS"
                continue
            if tagged or name in UNTAGGED or name in SETTINGS:
                if "random_state" in estimator.get_params():
                    estimator.set_params(random_state=0)
                yield f"{name}.{number}" if number else name, estimator


def use_estimator(unfitted, data):
    estimator = base.clone(unfitted)
    inputs = utils.get_tags(estimator).input_tags
    x = data.kernel if inputs.pairwise else data.x if inputs.two_d_array else data.label
    y = data.label if base.is_classifier(estimator) else data.amount
    estimator.fit(*([x, y] if x is data.x else [x]))
    results = {
        name: value
        for name, value in vars(estimator).items()
        if name.endswith("_") and (hasattr(value, "shape") or isinstance(value, int | float))
        if "time" not in name
    }
    results |= {name: getattr(estimator, name)(x) for name in METHODS if hasattr(estimator, name)}
    if isinstance(estimator, LinearDiscriminantAnalysis):  # A singular vector may have either sign.
        results |= {name: abs(results[name]) for name in ("scalings_", "transform")}
    if hasattr(estimator, "score"):
        results["score"] = estimator.score(x, y)
    if hasattr(estimator, "inverse_transform"):
        results["inverse_transform"] = estimator.inverse_transform(results["transform"])
    return results


def use_metric(name, inputs, data):
    metric = getattr(metrics, name, None) or getattr(metrics.pairwise, name)
    wanted = inspect.signature(metric).parameters
    options = {"average": "macro", "beta": 2, "power": 1.5}
    options = {key: value for key, value in options.items() if key in wanted}
    arrays = [getattr(data, each) for each in inputs]
    results = {"plain": metric(*arrays, **options)}
    if "sample_weight" in wanted:
        results["weighted"] = metric(*arrays, **options, sample_weight=data.weight)
    return results


TOOLS = {
    "check_consistent_length": lambda data: utils.check_consistent_length(data.x, data.label),
    "cross_val_predict": lambda data: model_selection.cross_val_predict(
        RIDGE, data.x, data.amount, cv=2
    ),
    "label_binarize": lambda data: preprocessing.label_binarize(data.label, classes=[0, 1, 2]),
    "train_test_split": lambda data: model_selection.train_test_split(
        data.x, data.label, random_state=0
    ),
    "pipeline": lambda data: (
        make_pipeline(preprocessing.StandardScaler(), LogisticRegression())
        .fit(data.x, data.flag)
        .predict_proba(data.x)
    ),
    "binary_logistic": lambda data: LogisticRegression(max_iter=STEPS).fit(data.x, data.flag).coef_,
    "weighted_fit": lambda data: base.clone(RIDGE).fit(data.x, data.amount, data.weight).coef_,
}


def all_cases():
    """Functions of the data, by name."""
    cases = {name: functools.partial(use_estimator, each) for name, each in estimators()}
    for inputs, names in METRICS.items():
        cases |= {name: functools.partial(use_metric, name, inputs) for name in names.split()}
    return cases | TOOLS
