"""The report, in headless Chromium."""

from pathlib import Path

import pytest
from helpers import hazed, photo, save
from playwright.sync_api import expect

from foanet_plugin.cli import main
from foanet_plugin.report.page import PICTURED

MARKUP = "<img src=x onerror=document.title='hit'>" + "long" * 20


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("report")
    for seed, (name, transmission) in enumerate({MARKUP: 0.05, "easy": 0.7}.items()):
        image = photo(seed, 600, 400)
        save(home / f"truth/{name}.png", image)
        save(home / f"foggy/{name}.png", hazed(image, transmission))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        pairs = ["--degraded", "foggy", "--clean", "truth"]
        main(["test", "foanet_its", "general", *pairs, "--report", "report.html"])
    return home


@pytest.fixture
def report(tab, folder):
    tab.goto((folder / "report.html").as_uri())
    return tab


def facts(page):
    terms, values = (page.locator(f".summary {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(terms, values, strict=True))


def test_the_summary_and_links_come_first(report):
    expect(report.locator(".summary")).to_be_in_viewport(ratio=1)
    compared = {"Weights": "general", "Inputs": "foggy", "Ground truth": "truth"}
    assert compared.items() <= facts(report).items()
    for link in report.locator("a").all():
        assert report.locator(link.get_attribute("href")).count() == 1
    report.locator(".links").get_by_role("link", name="easy").click()
    expect(report.get_by_role("heading", name="easy")).to_be_in_viewport()


def test_the_worst_come_first_and_names_stay_text(report):
    assert report.locator("h3").all_inner_texts() == [MARKUP, "easy"]
    assert report.title() == "FOANet report"
    expect(report.get_by_text("“Worst” means the lowest PSNR")).to_be_visible()


def test_stages_and_attention_are_as_explained(report):
    card = report.locator("section").first
    expect(card).to_contain_text("after each pass of its feedback loop")
    expect(card).to_contain_text("A column adds up to 1")
    rows = [row.locator("td").all_inner_texts() for row in card.locator(".attention tr").all()[1:]]
    sums = [sum(map(float, column)) for column in zip(*rows, strict=True)]
    assert sums == pytest.approx([1] * card.locator(".stages img").count(), abs=0.03)


@pytest.mark.parametrize("width", [390, 1280])
def test_it_fits_and_pictures_enlarge(report, width):
    report.set_viewport_size(dict(width=width, height=800))
    assert report.evaluate("document.documentElement.scrollWidth") <= width
    for name in ("Stage 2", "input against result"):
        button = report.get_by_role("button", name=f"Enlarge {name}").first
        small = button.locator("xpath=ancestor::figure").locator("img").first
        button.click()
        large = report.locator("dialog img").first
        assert large.get_attribute("src") == small.get_attribute("src")
        assert large.bounding_box()["width"] > 1.5 * small.bounding_box()["width"]
        report.keyboard.press("Escape")
        expect(large).to_be_hidden()


def test_dividers_move_by_keyboard(report):
    report.get_by_role("slider").first.press("ArrowLeft")
    expect(report.locator(".slider img + img").first).to_have_css(
        "clip-path", "inset(0px 0px 0px 49%)"
    )


def test_scoring_lists_every_image_and_pictures_the_worst(foanet, tab):
    count = PICTURED + 2
    for number in range(count):
        name = f"scene{number % 2}/{number}.png"
        save(f"truth/{name}", photo())
        save(f"theirs/{name}", hazed(photo(), 0.9 - number / 20))
    foanet("score", "theirs", "truth", "--report", "report.html")
    tab.goto(Path("report.html").absolute().as_uri())
    assert {"Results": "theirs", "Ground truth": "truth"}.items() <= facts(tab).items()
    listed = tab.locator("#all ~ .wide td:first-child").all_inner_texts()
    assert listed == [f"scene{number % 2}/{number}" for number in reversed(range(count))]
    assert tab.locator("h3").all_inner_texts() == listed[:PICTURED]
    assert tab.locator(".slider").count() == PICTURED and not tab.get_by_text("Attention").count()
