import gc
import os
import sys
import tempfile

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """All processes of one run share what JAX compiles. The workers and their children inherit the folder."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory()
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name
        config.add_cleanup(folder.cleanup)


def pytest_collection_finish():
    """Spares the garbage collector the millions of objects that Torch and JAX make as they are imported."""
    gc.freeze()


@pytest.fixture
def bonny(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder. Returns its status, output and errors."""
    from bonny_app.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def no_dataset_at_home(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path_factory.getbasetemp() / "minari"))


@pytest.fixture(autouse=True)
def one_torch_thread():
    """Tests run side by side, and Torch's threads slow down badly when they share cores."""
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


@pytest.fixture(autouse=True)
def one_core_for_the_docs(request):
    """The docs and the examples train on every core that they may use, so each worker gives them one of its own."""
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    if not (worker and request.node.get_closest_marker("docs") and hasattr(os, "sched_setaffinity")):
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[int(worker.removeprefix("gw")) % len(cores)]})
    yield
    os.sched_setaffinity(0, cores)
