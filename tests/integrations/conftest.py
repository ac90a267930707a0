import pytest

import opmill
from integrations.samples import USER_FILE


@pytest.fixture(scope="session")
def pack_cache(tmp_path_factory, worker_id):
    """One for all the workers of a run, so that only the first compiles."""
    own = tmp_path_factory.getbasetemp()
    return str((own if worker_id == "master" else own.parent) / "cache")


@pytest.fixture(scope="session")
def user_ops(pack_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPMILL_CACHE", pack_cache)
        return opmill.load(USER_FILE)


@pytest.fixture
def op(name, request):
    """The op that the test's `name` parameter names."""
    return getattr(opmill.ops, name, None) or getattr(request.getfixturevalue("user_ops"), name)
