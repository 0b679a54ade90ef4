import pytest

from berm.api.catalog import Catalog
from tests.support.fake_cloud import FakeCloud


@pytest.fixture
def cloud(monkeypatch):
    """Serves the provider `fake` to every run in this process."""
    cloud, real = FakeCloud(), Catalog.provider

    def provider(catalog, source):
        return cloud.provider(cloud) if source.type == "fake" else real(catalog, source)

    monkeypatch.setattr(Catalog, "provider", provider)
    return cloud
