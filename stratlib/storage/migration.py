"""The parts of older files in today's terms, with the same scores."""

from pathlib import Path
from typing import Any

import numpy as np

from stratlib.cascade.level import Trained
from stratlib.text.embeddings import E5_NAME, is_e5


def migrate(format: int, name: str, parameters: dict[str, Any], fields: dict[str, Any]) -> None:
    """Change the parameters and fields of a part in place. The caller drops unlisted ones."""
    if format == 1:
        _from_format_1(name, parameters, fields)
    if parameters.get("exact_keys"):
        fields["exact_keys_"] = True
    if name == "SmoothedPartialTreeKernel" and "exact_keys" in parameters:
        fields["lexemes_only_"] = True
    if name == "SentenceEmbeddings" and "probe_" not in fields:
        # "" meant the prompt that the model declares, and e5 was known only by its folder's name.
        model, prompt = parameters["model"], parameters.get("prompt", "")
        if prompt == "" or (prompt is None and not E5_NAME.search(Path(model).name)):
            parameters["prompt"] = "" if is_e5(model) else None
    if name == "KernelPA" and parameters.get("budget") is not None and parameters.get("average"):
        parameters["average"] = None  # a budget used to turn averaging off


def _from_format_1(name: str, parameters: dict[str, Any], fields: dict[str, Any]) -> None:
    if name in ("LinearPA", "KernelPA"):
        parameters["average"] = False
    if name == "LinearPA" and "coef_" in fields:
        weights = np.ascontiguousarray(fields["coef_"].T)
        fields.update(weights_=weights, lag_=np.zeros_like(weights), width_=len(weights))
    if name == "KernelPA" and "dual_coef_" in fields:
        fields.update(alphas_=fields["dual_coef_"], lag_=np.zeros_like(fields["dual_coef_"]))
    if name in ("AdditiveVectors", "SmoothedPartialTreeKernel"):
        parameters["exact_keys"] = True
    if name == "StratifiedClassifier" and "levels_" in fields:
        _cascade(parameters, fields)


def _cascade(parameters: dict[str, Any], fields: dict[str, Any]) -> None:
    chains = list(zip(*fields["levels_"], strict=True))
    fields["trained_"] = [[Trained(model) for model in chain] for chain in chains]
    fields["gate_"] = "per_class" if len(chains) > 1 else "gap"
    fields["seen_"] = getattr(chains[0][0], "seen_", 0)
    if "versions_" in fields:
        fields["versions_"] = {
            (level, share): [Trained(model) for model in models]
            for level, share, models in fields["versions_"]
        }
    elif np.isinf(fields["margins_"]).any():
        # A level with an infinite margin ran and passed everything on, where now it is skipped.
        fields["margins_"] = np.nan_to_num(fields["margins_"])
        parameters["margins"] = fields["margins_"].tolist()
