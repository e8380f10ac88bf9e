"""Finding the models that a user has trained with stanza, and the files that they depend on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

# How stanza's training scripts end the name of each processor's file.
_ENDINGS = {
    "tokenize": "*tokenizer.pt",
    "mwt": "*mwt_expander.pt",
    "pos": "*tagger.pt",
    "lemma": "*lemmatizer.pt",
    "depparse": "*parser.pt",
    "constituency": "*constituency.pt",
}
_OPTIONAL = ("tokenize", "mwt")


def own_model_options(folder: Path, language: str, processors: Sequence[str]) -> dict[str, Any]:
    """The options of `stanza.Pipeline` that load the models in a folder."""
    options: dict[str, Any] = {"processors": ["tokenize"], "allow_unknown_language": True}
    for processor in (*_OPTIONAL, *processors):
        if model := _find_model(folder, language, processor):
            options["processors"] += [processor] if processor != "tokenize" else []
            options[f"{processor}_model_path"] = str(model)
            for option, recorded in _recorded_needs(model).items():
                options[f"{processor}_{option}"] = str(_find_needed(folder, Path(recorded), model))
        elif processor not in _OPTIONAL:
            raise FileNotFoundError(
                f"{folder} holds no {_ENDINGS[processor]}, "
                f"and no resources.json that lists {language!r}"
            )
    return options | {"tokenize_pretokenized": "tokenize_model_path" not in options}


def _find_model(folder: Path, language: str, processor: str) -> Path | None:
    for place in (folder, folder / processor, folder / "saved_models" / processor):
        models = sorted(place.glob(_ENDINGS[processor]))
        models = [model for model in models if model.name.startswith(f"{language}_")] or models
        if len(models) > 1:
            names = " and ".join(model.name for model in models)
            raise ValueError(f"{place} holds {names}: keep there only the one to use")
        if models:
            return models[0]
    return None


def _recorded_needs(model: Path) -> dict[str, str]:
    """The word vectors and character models that a model was trained with, and does not hold."""
    import torch
    from stanza.models.common.pretrain import find_pretrain_file

    checkpoint = torch.load(model, map_location="cpu", weights_only=True)
    config = checkpoint.get("params", checkpoint)["config"]
    needs = {"pretrain_path": config.get("wordvec_pretrain_file")}
    if config.get("pretrain"):
        settings = ("wordvec_pretrain_file", "save_dir", "shorthand", "lang")
        needs["pretrain_path"] = find_pretrain_file(*map(config.get, settings))
    elif "pretrain" in config:
        del needs["pretrain_path"]
    if config.get("charlm", True):  # a constituency model has no such switch
        needs["forward_charlm_path"] = config.get("charlm_forward_file")
        needs["backward_charlm_path"] = config.get("charlm_backward_file")
    return {option: path for option, path in needs.items() if path}


def _find_needed(folder: Path, recorded: Path, model: Path) -> Path:
    """The file where training found it, or else its copy in the folder."""
    # The two character models often share a name, and differ only in their folders'.
    copies = list(folder.rglob(f"{recorded.parent.name or '.'}/{recorded.name}"))
    if not copies and len(namesakes := list(folder.rglob(recorded.name))) == 1:
        copies = [] if "charlm" in namesakes[0].parent.name else namesakes
    for path in (folder / recorded, folder.parent / recorded, *copies):
        if path.is_file():
            return path
    raise FileNotFoundError(
        f"{model.name} was trained with {recorded}, which is missing: "
        f"copy it into {folder / recorded.parent.name}"
    )
