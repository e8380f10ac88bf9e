import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's data, which a clone does not have."""
    folder = os.environ.get("STRATLIB_DATA")
    if not folder or not (Path(folder) / "kelp").is_dir():
        pytest.skip("STRATLIB_DATA does not name a folder with the reference data")
    return Path(folder).resolve()
