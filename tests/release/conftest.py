import shutil

import pytest


@pytest.fixture
def samples(request, tmp_path, monkeypatch):
    """The test runs in a copy of those in its module's `RELEASE`."""
    monkeypatch.chdir(shutil.copytree(request.module.RELEASE, tmp_path / "samples"))
