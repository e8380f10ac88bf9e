"""The own-data notebook on a user's file, with a report that opens in any browser."""

import shutil
from html import escape
from pathlib import Path

import nbformat
from nbconvert import HTMLExporter

from stratlib.report.run import HOME, results_folder
from stratlib.runner.notebook import Notebook, check_names
from stratlib.runner.results import check_writable, publish, publishing, staging

# Self-contained: it fetches nothing and runs no script, so it can be mailed with private data.
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em }}
aside {{ background: #eaf3fa; border-left: 4px solid #0072b2; padding: 0.8em 1em }}
table {{ border-collapse: collapse; border: 0; font-size: 14px; margin: 1em 0 }}
table.dataframe :is(th, td) {{ border: 0; border-bottom: 1px solid #ddd; padding: 0.3em 0.7em;
  text-align: left }}
pre {{ white-space: pre-wrap; font: inherit }} img {{ max-width: 100% }}
.output_subarea {{ overflow-x: auto }} .anchor-link, .prompt {{ display: none }}
</style>
<aside><b>{title}.</b> {recommendation}</aside>
{body}
</html>
"""


def run_study(parameters: dict[str, str], out: Path) -> None:
    notebook = Notebook(HOME / "notebooks" / "13-own-data.ipynb")
    check_names(parameters, [notebook])
    changes = notebook.changes(parameters)
    check_writable(out)
    with staging() as stage:
        executed = notebook.execute(changes, stage)
        recommendation = (stage / "recommendation.txt").read_text("utf-8")
        exporter = HTMLExporter(template_name="basic", exclude_input=True)
        page = _PAGE.format(
            title=escape(Path(parameters["file"]).name),
            recommendation=escape(recommendation),
            body=exporter.from_notebook_node(executed)[0],
        )
        (stage / "report.html").write_text(page, "utf-8")
        (stage / "notebooks").mkdir()
        nbformat.write(executed, stage / "notebooks" / "study.ipynb")
        shutil.copy(notebook.path.with_name("own_data.py"), stage / "notebooks")
        with publishing():
            out = results_folder(out, bool(changes.get("quick")))
            publish(stage, out)
    print(f"\n{recommendation}\nReport: {out / 'report.html'}\nModel: {out / 'model.stratlib'}")
