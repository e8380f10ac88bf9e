"""Choosing notebooks, running them on this interpreter, and placing their results."""

import ast
import logging
import os
import re
import sys
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from tqdm import tqdm

from stratlib._support.drawing import as_images
from stratlib._support.files import content_key
from stratlib.report.results import check_writable, publish, records, staging
from stratlib.report.run import HOME
from stratlib.runner import MissingData, NotebookError

type Parameters = dict[str, object]

PAPER = "0[1-7]-*"
_AFTER_NUMBER = re.compile(r"(?<=^\d\d)-")
_WIDGET = "application/vnd.jupyter.widget-view+json"
logging.getLogger("papermill").setLevel(logging.CRITICAL)  # each failure is reported once, here


class Notebook:
    """A notebook as it stood when it was read, with the `defaults` of its parameters."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.source = path, path.stem, path.read_text("utf-8")
        self._kernel: AsyncKernelManager | None = None
        self._stopped = False
        cells = [cell for cell in self._read().cells if _tagged(cell, "parameters")]
        try:
            (cell,) = cells
            self.defaults = dict(map(_assignment, ast.parse(cell.source).body))
        except SyntaxError, ValueError:
            raise NotebookError(
                f"{path.name} needs one cell tagged 'parameters', of lines like `seed = 0`."
            ) from None
        self.timed = _tagged(cell, "timed")  # it reports seconds, so nothing may run beside it

    def changes(self, parameters: dict[str, str]) -> Parameters:
        """Those of the parameters that this notebook has, typed, where not at their default."""
        values = {
            name: _typed(name, text, self.defaults[name])
            for name, text in parameters.items()
            if name in self.defaults
        }
        return {name: value for name, value in values.items() if value != self.defaults[name]}

    def execute(self, parameters: Parameters, out: Path) -> NotebookNode:
        """The executed notebook, free of anything that varies between runs. Prints its warnings."""
        search_path = filter(None, [str(self.path.parent), os.environ.get("PYTHONPATH")])
        spec = KernelSpec(
            argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
            + ["--log-level=CRITICAL", "--HistoryManager.enabled=False"],
            env={
                "PYTHONPATH": os.pathsep.join(search_path),
                "STRATLIB_PROGRESS": "0",
                "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            },
        )
        notebook = self
        watched = sys.stderr.isatty() and os.environ.get("STRATLIB_PROGRESS") != "0"

        # Two kernels that start at once can pick the same TCP port. A socket's path must be short.
        sockets = TemporaryDirectory(dir="/tmp" if os.name == "posix" else None)

        class ThisInterpreter(AsyncKernelManager):
            def __init__(self, **options: object) -> None:
                if os.name == "posix":
                    options |= {"transport": "ipc", "ip": f"{sockets.name}/kernel"}
                super().__init__(**options)
                notebook._kernel = self

            @property
            def kernel_spec(self) -> KernelSpec:
                return spec

        try:
            executed = papermill.execute_notebook(
                self._read(),
                None,
                parameters | {"out": str(out)},
                kernel_name="python3",
                language="python",
                progress_bar=watched and {"desc": self.name, "leave": False},
                kernel_manager_class=ThisInterpreter,
                iopub_timeout=120,  # a busy machine can take more than the default 4 s
                on_cell_start=self._check_not_stopped,
            )
        except papermill.PapermillExecutionError as error:
            if remedy := _remedy(error.ename, error.evalue):
                raise MissingData(remedy) from None
            line = error.source.strip().partition("\n")[0][:60]
            raise NotebookError(
                f"{error.ename}: {error.evalue}\n(in {self.name}, in the cell that starts `{line}`)"
            ) from None
        except DeadKernelError:
            self._check_not_stopped()
            raise NotebookError("Python died, perhaps out of memory.") from None
        finally:
            sockets.cleanup()
        return self._tidy(executed, parameters, out)

    def stop(self) -> None:
        """End the execution, from another thread."""
        self._stopped = True
        with suppress(AttributeError):  # no process is running
            self._kernel.provisioner.process.kill()  # type: ignore[union-attr]

    def _check_not_stopped(self, **cell: object) -> None:
        if self._stopped:
            raise CancelledError

    def _read(self) -> NotebookNode:
        return nbformat.reads(self.source, as_version=4)

    def _tidy(self, executed: NotebookNode, parameters: Parameters, out: Path) -> NotebookNode:
        tidy = self._read()
        results = [cell for cell in executed.cells if not _tagged(cell, "injected-parameters")]
        tidy.cells = [cell for cell in tidy.cells if not _tagged(cell, "injected-parameters")]
        code = [pair for pair in zip(tidy.cells, results, strict=True) if "outputs" in pair[0]]
        for count, (cell, result) in enumerate(code, 1):
            cell.execution_count, cell.outputs = count, []
            if parameters and _tagged(cell, "parameters"):
                lines = (f"{name} = {value!r}" for name, value in parameters.items())
                cell.source = "\n".join([cell.source, "", "# Set for this run", *lines])
            for output in result.outputs:
                if output.get("name") == "stderr":
                    tqdm.write(f"{self.name}: {output.text.rstrip()}", sys.stderr)
                elif "text" in output and cell.outputs and "text" in cell.outputs[-1]:
                    cell.outputs[-1].text += output.text  # where a stream breaks is chance
                elif _WIDGET not in output.get("data", {}):  # a widget needs a live kernel
                    if "execution_count" in output:
                        output.execution_count = count
                    if "text/html" in output.get("data", {}):
                        output.data["text/html"] = as_images(output.data["text/html"])
                    cell.outputs.append(output)
        text = nbformat.writes(tidy).replace(str(out), "results")
        return nbformat.reads(text, as_version=4)


def choose(folder: Path, names: tuple[str, ...], everything: bool) -> list[Path]:
    """The named notebooks (`05-questions`, `05`, `questions` or a path), or else the paper's."""
    paths = [*sorted(folder.glob("[0-9][0-9]-*.ipynb")), *sorted(folder.glob("extras/*.ipynb"))]
    if everything:
        chosen = [path for path in paths if path.stem != "tuning"]  # it rewrites the settings
    else:
        chosen = [path for path in paths if path.match(PAPER) and not names]
    for name in names:
        matches = [p for p in paths if Path(name).stem in (p.stem, *_AFTER_NUMBER.split(p.stem))]
        if not matches:
            raise _unknown("notebook", name, [path.stem for path in paths])
        chosen += matches
    return [path for path in paths if path in chosen]


def reproduce(
    paths: list[Path],
    parameters: dict[str, str],
    out: Path | None = None,
    jobs: int = 1,
    skip_unfetched: bool = False,
) -> None:
    """Run every notebook, `jobs` at a time. One that fails leaves its earlier results whole.

    With `skip_unfetched`, a notebook beyond the paper's may lack its data without that being a
    failure.
    """
    notebooks = [Notebook(path) for path in paths]
    known = {"parser", "quick"}.union(*(notebook.defaults for notebook in notebooks)) - {"out"}
    for name in parameters.keys() - known:  # papermill would only warn, and run with the default
        raise _unknown("parameter", name, sorted(known))
    changes = {notebook: notebook.changes(parameters) for notebook in notebooks}
    out = out or (HOME if (HOME / "pyproject.toml").exists() else Path("results"))
    check_writable(out)

    def attempt(notebook: Notebook) -> bool:
        tqdm.write(f"{notebook.name}: running")
        start = time.monotonic()
        try:
            folder = _run(notebook, changes[notebook], out)
        except NotebookError as error:
            optional = skip_unfetched and not notebook.path.match(PAPER)
            skipped = optional and isinstance(error, MissingData)
            outcome = "skipped:" if skipped else "failed."
            tqdm.write(f"{notebook.name}: {outcome} {error}", sys.stderr)
            return skipped
        tqdm.write(f"{notebook.name}: {time.monotonic() - start:.0f} s, results in {folder}")
        return True

    succeeded: dict[Notebook, bool] = {}
    with ThreadPoolExecutor(jobs) as pool:
        try:
            # The later ones take longer. They start first, so that the short ones fill the gaps.
            together = [notebook for notebook in reversed(notebooks) if not notebook.timed]
            for group in [together, *([n] for n in notebooks if n not in together)]:
                succeeded |= zip(group, pool.map(attempt, group), strict=True)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for notebook in notebooks:
                notebook.stop()
    if failed := [notebook.name for notebook in notebooks if not succeeded[notebook]]:
        raise NotebookError(f"{', '.join(failed)} failed; earlier results are unchanged.")


def _run(notebook: Notebook, changes: Parameters, out: Path) -> Path:
    with staging() as stage:
        executed = notebook.execute(changes, stage)
        stand_ins = [record["stand_in"] for record in records(stage) if record["stand_in"]]
        folder = "notebooks/extras" if notebook.path.parent.name == "extras" else "notebooks"
        (stage / folder).mkdir(parents=True, exist_ok=True)
        nbformat.write(executed, stage / folder / f"{'-'.join([notebook.name, *stand_ins])}.ipynb")
        if (out / folder).resolve() == notebook.path.parent.resolve():
            out = out / _place_in_checkout(notebook, changes, stand_ins)
        return publish(stage, out, bool(changes.get("quick")))


def _place_in_checkout(notebook: Notebook, changes: Parameters, stand_ins: list[str]) -> str:
    """Only a full run with the default parameters and the real data replaces committed results."""
    if variant := [f"{name}-{value}" for name, value in sorted(changes.items()) if name != "quick"]:
        name = "-".join(variant)
        if not re.fullmatch(r"[\w.-]{1,60}", name):
            name = re.sub(r"\W+", "-", name)[:50] + "-" + content_key(name)[:8]
        return f"variants/{name}"
    if changes:
        return "quick"
    if stand_ins:
        return f"variants/{stand_ins[0]}"
    edited_meanwhile = notebook.path.read_text("utf-8") != notebook.source
    return "variants/before-edit" if edited_meanwhile else ""


def _unknown(kind: str, name: str, known: list[str]) -> NotebookError:
    close = get_close_matches(name, known, 1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
    return NotebookError(f"There is no {kind} {name!r}. {hint}")


def _remedy(kind: str, message: str) -> str | None:
    """What to fetch or install, if an error only says that something optional is absent."""
    if re.fullmatch("No module named '(sentence_transformers|transformers|torch)'", message):
        return f"{message}: run `pip install 'stratlib[encoders]'`"
    is_absent = kind in ("FileNotFoundError", "ImportError", "ModuleNotFoundError")
    return message if is_absent and re.search("stratlib fetch|pip install", message) else None


def _assignment(line: ast.stmt) -> tuple[str, object]:
    match line:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return name, ast.literal_eval(value)
    raise ValueError("not an assignment")


def _tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def _typed(name: str, text: str, default: object) -> object:
    """A command line's text as a value of the default's type."""
    if isinstance(default, str):
        return text
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except SyntaxError, ValueError:
        value = text
    also_accepted: dict[type, type] = {float: int, tuple: list}
    if default is not None and type(value) not in (type(default), also_accepted.get(type(default))):
        raise NotebookError(f"{name} takes a value like {default!r}, got {text!r}.")
    return value
