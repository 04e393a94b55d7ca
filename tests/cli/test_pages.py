"""The report and the UI, in headless Chromium."""

import os
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import FOANET, hazed, save
from playwright.sync_api import expect, sync_playwright
from skimage import data

from foanet_plugin import Restorer
from foanet_plugin.media.images import read_picture

MARKUP = "<img src=x onerror=document.title='hit'>"


@pytest.fixture
def page(program):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport=dict(width=1280, height=1000))
        page.outside = []

        def stay_local(route):
            if route.request.url.startswith(("file:", "http://127.0.0.1:")):
                return route.continue_()
            page.outside.append(route.request.url)
            return route.abort()

        page.route("**/*", stay_local)
        yield page
        browser.close()


def test_the_report(foanet, page):
    for name, image, transmission in ((MARKUP, data.coffee(), 0.1), ("easy", data.chelsea(), 0.7)):
        save(f"clean/{name}.png", image)
        save(f"hazy/{name}.png", hazed(image, transmission))
    foanet(
        "test",
        "foanet_its",
        "general",
        "--degraded",
        "hazy",
        "--clean",
        "clean",
        "--report",
        "r.html",
    )
    page.goto(Path("r.html").absolute().as_uri())
    assert page.locator("h3").all_inner_texts() == [MARKUP, "easy"]
    assert page.locator(".stages img").count() == 14 and page.locator(".attention tr").count() == 8
    page.locator(".slider input").first.fill("25")
    assert "25%" in page.locator(".slider img + img").first.evaluate(
        "e => getComputedStyle(e).clipPath"
    )
    page.screenshot(path="report.png")
    assert page.title() == "FOANet report" and not page.outside

    foanet("score", "hazy", "clean", "--report", "s.html")
    page.goto(Path("s.html").absolute().as_uri())
    assert page.locator(".slider").count() == 2


def test_the_ui(page, port):
    image = hazed(data.coffee())
    save(f"{MARKUP}.png", image)
    Path("broken.png").write_text("not an image")
    command = [*FOANET, "ui", "--port", str(port), "--no-browser"]
    env = os.environ | dict(PYTHONUNBUFFERED="1")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as server:
        try:
            assert any(f"127.0.0.1:{port}" in line for line in server.stdout)
            sockets = psutil.Process(server.pid).net_connections()
            assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
            page.goto(f"http://127.0.0.1:{port}")
            page.locator("input[type=file]").first.set_input_files(f"{MARKUP}.png")
            link, after = (
                page.get_by_text("Download", exact=True),
                page.locator("img[src*=image]").last,
            )
            for strength in (1, 0.5):
                if strength != 1:
                    shown = after.get_attribute("src")
                    page.locator("input[type=range]").first.fill(str(strength))
                    expect(after).not_to_have_attribute("src", shown, timeout=60_000)
                expect(link).to_be_enabled(timeout=60_000)
                with page.expect_download() as download:
                    link.click()
                assert np.array_equal(
                    read_picture(download.value.path()).pixels, Restorer()(image, strength)
                )
            page.screenshot(path="ui.png")
            assert page.title() == "FOANet" and not page.outside
            page.reload()
            page.locator("input[type=file]").first.set_input_files("broken.png")
            expect(page.get_by_text("Cannot read broken.png")).to_be_visible(timeout=60_000)
        finally:
            server.terminate()
