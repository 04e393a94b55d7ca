"""One headless Chromium for each file of tests, and a fresh tab for each test."""

from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=120_000)  # The first photo may wait for the kernels to compile.


@pytest.fixture(scope="module")
def launch():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield cache(lambda path: playwright.chromium.launch(executable_path=path, args=flags))


@pytest.fixture
def tab(launch, program):
    """It must raise no script error, and ask nothing of the outside."""
    faults = []

    def note(request):
        if not request.url.startswith(("file:", "blob:", "data:", "http://127.0.0.1:")):
            faults.append(request.url)

    with launch(program("chromium")).new_context(viewport=dict(width=1000, height=700)) as context:
        context.on("request", note)
        context.on("weberror", lambda fault: faults.append(fault.error))
        yield context.new_page()
    assert not faults
