"""Fixtures that several of the ship tests share."""

import subprocess

import pytest

from harness.daemon import ROOT


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """The folder that ./dev package has written to."""
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([ROOT / "dev", "package", "--quick", folder], check=True)
    return folder
