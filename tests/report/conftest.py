import shutil

import pytest

from tests.report.firefox import launched


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("needs Firefox on the PATH")
    with launched(program, tmp_path_factory.mktemp("firefox")) as tab:
        yield tab
