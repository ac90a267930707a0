import pytest


@pytest.fixture(scope="session")
def pack_cache(tmp_path_factory, worker_id):
    """One for all the workers of a run, so that only the first compiles."""
    own = tmp_path_factory.getbasetemp()
    return str((own if worker_id == "master" else own.parent) / "cache")
