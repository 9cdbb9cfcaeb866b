"""`warmtuner report`, in a real browser."""

import shlex
import shutil

from playwright.sync_api import sync_playwright
from support import HOT, SOURCES, Project, only

HOSTILE = "<img src=x onerror=alert(1)>&amp; $x_$ {{7*7}} '日本語\"<script>"
HEADINGS = [
    "Beside the hand recipes",
    "What each kept flag contributes",
    "Run times",
    "Progress of the search",
    "Hot functions",
    "Rejected candidates",
    "Inlining at hot call sites",
]


def opened(browser, path, scheme):
    page = browser.new_context(color_scheme=scheme, offline=True).new_page()
    surprises = []
    for event in ("dialog", "pageerror", "console"):
        page.on(event, lambda what: surprises.append(what))
    page.on("request", lambda r: r.url.startswith("file:") or surprises.append(r.url))
    page.goto(path.as_uri())
    assert not surprises
    return page


def colour(page, selector, part):
    spelled = page.eval_on_selector(selector, f"element => getComputedStyle(element).{part}")
    return sum(map(int, spelled.removeprefix("rgb(").rstrip(")").split(",")))


def test_the_report_is_whole_offline_in_both_themes_and_names_stay_text(tmp_path):
    project, source = Project(tmp_path / "<b>bold & co"), f"{HOSTILE}.c"
    project.write(SOURCES | {source: HOT, "warmtuner.toml": only("level", "unroll-loops")})
    project.write({"build": f"#!/bin/sh\ngcc -O2 main.c {shlex.quote(source)} -o app\n"})
    project.tune("--build ./build --run './app # <i>' --budget 20s")
    assert project.run("warmtuner report --budget 25s").stdout == "warmtuner-report.html\n"
    report = shutil.move(project / "warmtuner-report.html", tmp_path / "alone.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        light, dark = (opened(browser, report, scheme) for scheme in ("light", "dark"))
        assert light.locator("h2").all_inner_texts() == HEADINGS
        assert "as fast, with the same output" in light.inner_text("h1")
        assert light.locator("svg").count() == 4
        assert light.locator("img, script, i, body > p b").count() == 0
        text = light.inner_text("body")
        for expected in ("<b>bold & co", source, "-O3, LTO, PGO", "compile time"):
            assert expected in text
        call = light.locator("tr", has=light.locator("code", has_text="mix")).last.inner_text()
        assert "inlined" in call and "inline (" in call
        assert (
            colour(light, "body", "backgroundColor") > 700 > 200 > colour(light, "svg text", "fill")
        )
        assert (
            colour(dark, "body", "backgroundColor") < 200 < 600 < colour(dark, "svg text", "fill")
        )
        light.set_viewport_size({"width": 380, "height": 700})
        assert light.evaluate("document.documentElement.scrollWidth") <= 380


def test_without_a_profile_it_still_compares_the_recipes(project):
    project.with_program('run = "./app 15000"\nbudget = "12s"\n').run(
        "warmtuner report -o page.html"
    )
    page = (project / "page.html").read_text()
    for expected in ("No profile applies", "No search has run in this checkout", "-O3, PGO"):
        assert expected in page
