"""The runtime's files are checked, whichever way they come."""

import tomllib
import zipfile
from hashlib import sha256
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement

from book import ROOT
from host import Host
from livebook import runtime, wheels

CONTENT = b"a wheel" * 99
EXPECTED_CHECKSUMS = {"a.whl": sha256(CONTENT).hexdigest()}


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A directory, a CDN and a registry, all on this machine and with the same file."""
    directory = tmp_path / "source"
    directory.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", directory.as_uri())
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def publish_wheel(route, content=CONTENT):
        (directory / "a.whl").write_bytes(content)
        carrier = directory / "carrier-1-py3-none-any.whl"
        with zipfile.ZipFile(carrier, "w") as archive:
            archive.writestr(wheels.CARRIER_DIRECTORY + "a.whl", content)
            metadata = "Metadata-Version: 2.1\nName: carrier\nVersion: 1"
            archive.writestr("carrier-1.dist-info/METADATA", metadata)
            archive.writestr("carrier-1.dist-info/WHEEL", "Wheel-Version: 1.0")
        pin = f"carrier==1 --hash=sha256:{sha256(carrier.read_bytes()).hexdigest()}"
        monkeypatch.setattr(wheels, "CARRIER", pin)
        monkeypatch.setenv(
            wheels.SETTING, str(directory) if route == "directory" else route
        )
        return host

    with Host(directory) as host:
        monkeypatch.setattr(wheels, "CDN", host.url)
        yield publish_wheel


@pytest.mark.parametrize("route", ["directory", "cdn", "registry", ""])
def test_each_source_populates_cache(source, cache, route):
    host = source(route)
    for _ in range(2):
        assert [
            path.read_bytes() for path in wheels.fetch_wheels(EXPECTED_CHECKSUMS, cache)
        ] == [CONTENT]
    assert host.requested == (["a.whl"] if route in ("cdn", "") else [])


@pytest.mark.parametrize("route", ["directory", "cdn", "registry", ""])
def test_wrong_checksum_raises_and_is_not_cached(source, cache, route):
    source(route, b"something else")
    with pytest.raises(wheels.RuntimeUnavailable, match=r"a\.whl from .* sha256"):
        wheels.fetch_wheels(EXPECTED_CHECKSUMS, cache)
    assert not list(cache.iterdir())


def test_failed_download_raises_and_is_not_cached(source, cache):
    source("cdn").drop = "whl"
    with pytest.raises(wheels.RuntimeUnavailable, match="download failed"):
        wheels.fetch_wheels(EXPECTED_CHECKSUMS, cache)
    assert not list(cache.iterdir())


def test_default_source_falls_back_to_registry(source, cache):
    source("").drop = "whl"
    assert wheels.fetch_wheels(EXPECTED_CHECKSUMS, cache)[0].read_bytes() == CONTENT


def test_corrupt_cache_entry_is_replaced(source, cache):
    source("cdn")
    wheels.fetch_wheels(EXPECTED_CHECKSUMS, cache)[0].write_bytes(b"damaged")
    assert wheels.fetch_wheels(EXPECTED_CHECKSUMS, cache)[0].read_bytes() == CONTENT


def test_missing_wheel_error_names_directory(source, cache):
    source("directory")
    with pytest.raises(wheels.RuntimeUnavailable, match=r"source has no b\.whl"):
        wheels.fetch_wheels({"b.whl": "0"}, cache)


def test_browser_packages_satisfy_helper_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    for requirement in map(Requirement, project["project"]["dependencies"]):
        if requirement.name in runtime.HOST_PACKAGES:
            assert version(requirement.name) in requirement.specifier
        else:
            assert (
                wheels.read_lock()["packages"][requirement.name]["version"]
                in requirement.specifier
            )
