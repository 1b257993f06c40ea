"""Explains a download that scikit-learn makes, and that its user has not asked for."""

import sys
import warnings

QUIET_BYTES = 1 << 20


def warn_of_download(size: int) -> None:
    """For `__array__` to call. Unless it is set up, scikit-learn converts all arrays to NumPy's."""
    if size <= QUIET_BYTES or (caller := sys._getframe(1).f_back) is None:
        return
    if caller.f_globals.get("__name__", "").startswith("sklearn."):
        warnings.warn(
            f"scikit-learn is downloading an array of {size / (1 << 20):,.1f} MiB, to work on this "
            "machine's CPUs. To keep the work on the device, set SCIPY_ARRAY_API=1 before Python "
            "starts, call sklearn.set_config(array_api_dispatch=True), and use an estimator that "
            "supports the array API",
            RuntimeWarning,
            stacklevel=3,
        )
