"""`unspeck inspect`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from unspeck.cli import options
from unspeck.cli.messages import complain, say

if TYPE_CHECKING:
    from unspeck.files import Diagnosis, Inspection

_TREATMENTS = {
    "none": "none: the pixels would stay as they are",
    "impulses": "any impulses would be replaced, and every other pixel kept exactly",
    "impulses and grain": "the grain would be removed, and any impulses replaced",
}


def inspect(
    inputs: options.Inputs,
    bayer: options.Bayer = None,
    channel_axis: options.ChannelAxis = "auto",
    datasets: options.Datasets = None,
    model: options.Model = None,
    recursive: options.Recursive = False,
    as_json: options.Json = False,
) -> None:
    """Say what noise images hold, and what denoise would do."""
    from unspeck.files import Clean, find_images, inspect_file

    task = Clean(bayer=bayer, model=model, selection=options.selection(datasets, channel_axis))
    sources = find_images(inputs, recursive=recursive)
    task.check()
    failed = False
    for source in sources:
        inspection = inspect_file(source, task)
        if as_json:
            print(json.dumps(_as_record(inspection)), flush=True)
        else:
            _describe(inspection)
        for note in inspection.notes:
            complain(f"{source}: {note}")
        if inspection.error:
            complain(inspection.error)
            failed = True
    if failed:
        raise typer.Exit(1)


def _describe(inspection: Inspection) -> None:
    for each in inspection.datasets:
        dataset = f" [{f'{each.number} {each.name}'.strip()}]" if len(inspection.datasets) > 1 else ""
        say(f"{inspection.source}{dataset}: {each.dtype}, shape {each.shape}")
        for label, words in (*each.noise.findings(), ("Treatment", _TREATMENTS[each.treatment])):
            say(f"  {label + ':':<11}{words}")


def _as_record(inspection: Inspection) -> dict[str, object]:
    return {
        "input": str(inspection.source),
        "datasets": [_flattened(each) for each in inspection.datasets],
        "notes": inspection.notes,
        "error": inspection.error,
    }


def _flattened(diagnosis: Diagnosis) -> dict[str, object]:
    record, noise = asdict(diagnosis), diagnosis.noise
    figures = record.pop("noise")
    return record | figures | {"polarity": noise.polarity, "follows_signal": noise.follows_signal}
