"""JupyterLab and the site in a real browser. These are slow, and run only with `-m browser`."""

import io
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from itertools import pairwise

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from stratlib import StratifiedClassifier
from stratlib.report.run import HOME

pytestmark = pytest.mark.browser
QUESTION = "Who painted Guernica?"  # in place of the tour's own, as its reader is invited to do
ORDER = re.findall(r"^\| \[.+?\]\((\S+ipynb)\)", (HOME / "notebooks/README.md").read_text(), re.M)
CURRENT_FILE = "path => jupyterapp.shell.currentWidget?.context?.path"
CLOSE_FILE = """async path => {
    const panel = [...jupyterapp.shell.widgets()].find(each => each.context?.path == path);
    await panel.sessionContext.ready;
    await panel.sessionContext.shutdown();
    panel.dispose();
}"""
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The address of any file in JupyterLab, with %s for its name, and the folder served."""
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    folder = shutil.copytree(HOME / "notebooks", home / "notebooks")
    for name, settings in SETTINGS.items():
        (path := home / "settings" / f"{name}.jupyterlab-settings").parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    folders = {
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
    }
    environment = os.environ | {name: str(home / sub) for name, sub in folders.items()}
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser"
    command = [sys.executable, "-m", "jupyterlab", folder, *options.split()]
    command.append("--LabApp.extension_manager=readonly")
    process = subprocess.Popen(command, env=environment | {"JUPYTER_TOKEN": token})
    try:
        while not list(home.glob("runtime/jpserver-*-open.html")):
            assert process.poll() is None
            time.sleep(0.2)
        url = json.loads(next(home.glob("runtime/jpserver-*.json")).read_text())["url"]
        yield f"{url}lab/tree/%s?reset&token={token}", folder
    finally:
        process.terminate()
        process.wait()


@pytest.fixture
def lab(browser, server):
    """A function that runs a notebook in JupyterLab, quickly, and returns the page."""
    return lambda *arguments: run(browser, *server, *arguments)


def run(browser, url, folder, name, *more_code):
    notebook = nbformat.read(folder / name, 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            cell.source = cell.source.replace("quick = False", "quick = True")
            cell.source = re.sub(r'(?m)^question = ".*', f"question = {QUESTION!r}", cell.source)
    notebook.cells += map(new_code_cell, more_code)
    nbformat.write(notebook, folder / name)
    page = browser.new_page(viewport={"width": 1300, "height": 900})
    page.set_default_timeout(120_000)
    page.goto(url % name)
    page.get_by_text("| Idle").wait_for()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    errors = page.locator("[data-mime-type='application/vnd.jupyter.stderr']", has_text="Traceback")
    assert not errors.all_inner_texts()
    assert "[ ]:" not in page.locator(".jp-CodeCell .jp-InputPrompt").all_inner_texts()
    return page


def contrast(png):
    """WCAG's ratio between a picture's commonest colour and the one furthest from it."""
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).reshape(-1, 3) / 255
    luminance = pixels**2.2 @ [0.2126, 0.7152, 0.0722] + 0.05
    values, counts = np.unique(luminance, return_counts=True)
    background = values[counts.argmax()]
    return max(values.max() / background, background / values.min())


def test_the_links_lead_from_the_tour_through_every_notebook(browser, server):
    page = browser.new_page(viewport={"width": 1300, "height": 900})
    page.set_default_timeout(120_000)
    page.goto(server[0] % ORDER[0])
    for name, following in pairwise([*ORDER, "README.md"]):
        shown = page.locator(".jp-NotebookPanel:not(.lm-mod-hidden)")
        expect(shown.locator(".jp-RenderedMarkdown", has_text="Takes").first).to_be_visible(
            timeout=120_000
        )
        shown.locator("p", has_text=re.compile("^Next:")).locator("a").click()
        page.wait_for_function(CURRENT_FILE + " == path", arg=following)
        page.evaluate(CLOSE_FILE, name)
    page.close()


def test_the_tour_explains_its_readers_question_and_trees_are_legible_in_both_themes(lab, tmp_path):
    page = lab(
        "01-tour.ipynb",
        "from IPython.display import HTML\nfrom stratlib._support.drawing import tree_svg\n"
        "HTML(tree_svg(['plain', 'for', '<b>against'], [-1, 0, 0], [0, 1, -1]))",
    )
    explained = page.locator(".jp-CodeCell", has_text="explain(grammar, question)")
    expect(explained.locator("svg[role=img]")).to_contain_text("guernica")
    expect(page.locator(".jp-OutputArea", has_text="against the margin")).to_contain_text(QUESTION)

    labels = page.locator(".jp-OutputArea svg[role=img]").last.locator("text")
    expect(labels).to_have_text(["plain", "for", "<b>against"])
    for theme in ["JupyterLab Light", "JupyterLab Dark"]:
        page.evaluate(
            "t => jupyterapp.commands.execute('apputils:change-theme', {theme: t})", theme
        )
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        for label in labels.all():
            assert contrast(label.screenshot()) >= 4.5
        page.screenshot(path=tmp_path / f"{theme}.png")


def test_the_sliders_are_right_after_run_all_and_their_cell_runs_again(lab, tmp_path):
    page = lab(
        "11-automatic-cascade.ipynb",
        # What the sliders must say at the chosen plan, from the cascade itself.
        "own = cascade.trace(test.text)\n"
        "sent_on, right = (own.level == 2).mean(), (own.prediction == test.label).mean()\n"
        "print(f'Expected: {sent_on:.1%} sent on, {right:.1%} right')",
    )
    expected = page.locator(".jp-OutputArea-output").last.inner_text().strip()
    cell = page.locator(".jp-CodeCell", has_text="explorer.sliders()")
    readout = cell.locator(".widget-output")
    expect.set_options(timeout=60_000)
    expect(readout).to_contain_text(expected.removeprefix("Expected: "))

    handle = cell.locator(".noUi-handle").first
    handle.press("Home")
    expect(readout).to_contain_text("Margin 0.00: 0.0% sent on")
    handle.press("ArrowRight")
    expect(readout).to_contain_text("Margin 0.05:")
    expect(readout.locator("img")).to_have_count(1)
    page.screenshot(path=tmp_path / "sliders.png")

    cell.locator(".cm-content").click()
    page.evaluate("jupyterapp.commands.execute('notebook:run-cell')")
    expect(readout).to_contain_text(expected.removeprefix("Expected: "))
    expect(readout).not_to_contain_text("Margin 0.05:")
    expect(cell).not_to_contain_text("Traceback")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "sphinx", "-q", "-c", HOME / "docs", HOME, folder]
    subprocess.run(command, check=True)
    return folder


def test_the_site_leads_through_every_notebook_and_is_legible_on_a_phone(browser, site):
    page = browser.new_page(viewport={"width": 375, "height": 800})
    page.goto((site / "docs/index.html").as_uri())
    expect(page.get_by_alt_text("Figure 1")).to_be_visible()
    figures = 0
    for name in ["README.md", *ORDER]:
        page.locator("a.next-page").click()
        page.wait_for_url((site / "notebooks" / name).with_suffix(".html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 375, name
        for image in page.locator(".cell_output > img").all():
            figures += 1
            assert " " in image.get_attribute("alt"), name
            # Drawn at 140 dots an inch, a 7-point label must keep 9 pixels.
            scale = image.bounding_box()["width"] / image.evaluate("image => image.naturalWidth")
            assert scale * 7 * 140 / 72 >= 9, name
        for cell in page.locator(".cell_output td:first-child").all()[:1]:
            assert cell.evaluate("cell => parseFloat(getComputedStyle(cell).paddingRight)") >= 5
    assert figures


def test_the_reference_names_fitted_attributes_in_full(browser, site):
    page = browser.new_page()
    names = []
    for package in ("text", "report", "stratlib"):
        page.goto((site / f"docs/reference/{package}.html").as_uri())
        names += page.locator("article strong, .sig-name").all_inner_texts()
    assert {"vocabulary_", "frontier_", "saving_curve", "plot_saving_curve"} <= set(names)
    levels = page.locator("[id='stratlib.StratifiedClassifier.levels_'] + dd")
    expect(levels).to_contain_text(" ".join(StratifiedClassifier.levels_.__doc__.split()[:12]))
