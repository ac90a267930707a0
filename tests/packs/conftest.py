import pytest

import opmill


@pytest.fixture(scope="session")
def load_text(pack_cache, tmp_path_factory):
    """Loads a spec's text, through the cache that these tests share."""

    def load(text, name="ops.yaml"):
        path = tmp_path_factory.mktemp("specs") / name
        path.write_text(text, "utf-8")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OPMILL_CACHE", pack_cache)
            return opmill.load(path)

    return load
