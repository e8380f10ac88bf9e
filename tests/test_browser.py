"""JupyterLab in a real browser. These take minutes, so they run only with `-m browser`."""

import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from stratlib.report.run import HOME

pytestmark = pytest.mark.browser
QUESTION = "Who painted Guernica?"  # in place of the tour's own, as its reader is invited to do
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A function that runs a notebook in JupyterLab, quickly, and returns the page."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not installed")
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
    server = subprocess.Popen(command, env=environment | {"JUPYTER_TOKEN": token})
    try:
        while not list(home.glob("runtime/jpserver-*-open.html")):
            assert server.poll() is None
            time.sleep(0.2)
        url = json.loads(next(home.glob("runtime/jpserver-*.json")).read_text())["url"]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            yield lambda *arguments: run(
                browser, f"{url}lab/tree/%s?reset&token={token}", folder, *arguments
            )
    finally:
        server.terminate()
        server.wait()


def run(browser, url, folder, name, *more_code):
    notebook = nbformat.read(folder / name, 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            cell.source = cell.source.replace("quick = False", "quick = True")
            cell.source = cell.source.replace("Which river flows through Paris?", QUESTION)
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
        "08-automatic-cascade.ipynb",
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
