"""One notebook: its parameters, its execution on this interpreter, and a tidy copy of it."""

import ast
import logging
import os
import sys
from concurrent.futures import CancelledError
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
from stratlib.runner import MissingData, NotebookError

type Parameters = dict[str, object]

_EXTRAS = dict.fromkeys(["sentence_transformers", "transformers", "torch"], "encoders")
_EXTRAS |= {"stanza": "stanza", "dask": "dask", "distributed": "dask"}
_WIDGET = "application/vnd.jupyter.widget-view+json"
logging.getLogger("papermill").setLevel(logging.CRITICAL)  # each failure is reported once, here


def unknown(kind: str, name: str, known: list[str]) -> NotebookError:
    close = get_close_matches(name, known, 1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
    return NotebookError(f"There is no {kind} {name!r}. {hint}")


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
        except (SyntaxError, ValueError):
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


def check_names(parameters: dict[str, str], notebooks: list[Notebook]) -> None:
    """papermill would only warn of a misspelt parameter, and then run with the default."""
    known = sorted({"parser", "quick"}.union(*(n.defaults for n in notebooks)) - {"out"})
    for name in parameters:
        if name not in known:
            raise unknown("parameter", name, known)


def _remedy(kind: str, message: str) -> str | None:
    """What to fetch or install, if an error only says that something optional is absent."""
    if kind in ("FileNotFoundError", "ImportError", "ModuleNotFoundError"):
        if "stratlib fetch" in message or "pip install" in message:
            return message
        for module, extra in _EXTRAS.items():
            if message == f"No module named {module!r}":
                return f"{module} is missing: run `pip install 'stratlib[{extra}]'`"
    return None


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
    except (SyntaxError, ValueError):
        value = text
    also_accepted: dict[type, type] = {float: int, tuple: list}
    if default is not None and type(value) not in (type(default), also_accepted.get(type(default))):
        raise NotebookError(f"{name} takes a value like {default!r}, got {text!r}.")
    return value
