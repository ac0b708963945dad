"""`dhn-train fit`, `finder` and `teach`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.errors import InputError
from dhn_edge.files import check_writable, superseding
from dhn_edge.model_format.spec import Regime
from dhn_edge.operators import Recipe
from dhn_edge.operators.paper import Configuration
from dhn_training.cli.options import Crops, Seed, resolve

Output = Annotated[Path, typer.Option("--output", "-o", help="The checkpoint to write.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="Passes over the data. The default suits its amount.")]
Start = Annotated[Path | None, typer.Option("--from", help="A checkpoint to start from, or the word `bundled`.")]
Devices = Annotated[int, typer.Option(min=1, help="GPUs to train on; with no GPU, processes.")]
Workers = Annotated[int, typer.Option(min=0, help="Processes that prepare batches. A GPU needs several.")]
BatchSize = Annotated[
    int | None, typer.Option(min=2, help="Pictures in each update. A GPU does best with several times the default.")
]
Reuse = Annotated[
    int | None, typer.Option(min=1, help="Times that each prepared picture is learnt from, to keep a GPU busy.")
]
Fonts = Annotated[list[Path] | None, typer.Option(help="More fonts for the drawings: a file or a folder.")]
Artwork = Annotated[list[Path] | None, typer.Option(help="A folder of official designs, as SVG or PNG. Repeatable.")]


def fit(
    data: Crops,
    output: Output = Path("model.ckpt"),
    recipe: Annotated[Recipe, typer.Option(help="edge-unweighted and edge-rgb are ablations.")] = "edge",
    shots: Annotated[int | None, typer.Option(min=1, help="Use only this many pictures of each class.")] = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    start: Start = None,
    drawn: Annotated[
        bool | None, typer.Option(help="Add drawn signs and clutter, by which it learns to flag. Default: yes.")
    ] = None,
    drawings: Annotated[
        int | None, typer.Option(min=1, help="How many to draw. Default: four for each picture.")
    ] = None,
    scenes: Annotated[Path | None, typer.Option(help="Labelled road scenes, as backgrounds for the drawings.")] = None,
    fonts: Fonts = None,
    artwork: Artwork = None,
    expert: Annotated[bool, typer.Option("--expert", help="Also train a larger network, for doubtful crops.")] = False,
    configuration: Annotated[Configuration | None, typer.Option(help="Paper recipe. Default: rgConf+LBP.")] = None,
    regime: Annotated[Regime | None, typer.Option(help="Paper recipe. Default: supervised.")] = None,
    clustered: Annotated[bool, typer.Option("--clustered", help="Paper recipe: learn its seven clusters.")] = False,
    vae_size: Annotated[int | None, typer.Option(help="Paper recipe: the VAE's crop size. Default: 128.")] = None,
    width: Annotated[float | None, typer.Option(min=0, help="Paper recipe: scales the channels. Default: 1.")] = None,
    devices: Devices = 1,
    workers: Workers = 0,
    batch: BatchSize = None,
    reuse: Reuse = None,
) -> None:
    """Train a classifier. If it is interrupted, the same command resumes it."""
    for_paper = {
        "configuration": configuration,
        "regime": regime,
        "clustered": clustered,
        "vae_size": vae_size,
        "width": width,
    }
    for_edge = {
        "drawn": drawn,
        "drawings": drawings,
        "scenes": scenes,
        "fonts": fonts,
        "artwork": artwork,
        "expert": expert,
        "batch": batch,
        "reuse": reuse,
    }
    if stray := [name for name, given in (for_edge if recipe == "paper" else for_paper).items() if given]:
        raise InputError(
            f"--{stray[0].replace('_', '-')} does not apply to the {recipe} recipe; drop it, or change --recipe"
        )
    check_writable(output)

    from dhn_training.data.layouts import read_signs
    from dhn_training.data.signs import labels_of
    from dhn_training.paper.training import PaperData, System, train_system
    from dhn_training.train.classifier import ClassifierOptions, train_classifier
    from dhn_training.train.run import RunOptions

    run = RunOptions(epochs, seed, start and resolve(start, "classifier.ckpt"), devices, workers, batch, reuse or 1)
    signs = read_signs(data)
    if len(labels_of(signs)) < 2:
        raise InputError(f"{data} holds one class; a classifier needs pictures of two or more")
    if recipe == "paper":
        system = System(shots=shots, **{name: given for name, given in for_paper.items() if given})  # type: ignore[arg-type]
        train_system(system, PaperData(signs), output, run, calibrate=True)
        return
    if artwork and drawn is False:
        raise InputError("--no-drawn leaves the artwork out too; drop one of the two options")
    options = ClassifierOptions(recipe, shots, drawings, scenes, fonts or (), artwork or (), expert, drawn is not False)
    train_classifier(signs, output, options, run)


def finder(
    data: Annotated[Path, typer.Argument(metavar="SCENES", help="Road scenes with GTSDB, YOLO or COCO boxes.")],
    output: Output = Path("finder.ckpt"),
    signs: Annotated[Path | None, typer.Option(help="Crops, as for `fit`, to paste into the scenes.")] = None,
    fonts: Fonts = None,
    artwork: Artwork = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    start: Start = None,
    devices: Devices = 1,
    workers: Workers = 0,
    batch: BatchSize = None,
    reuse: Reuse = None,
) -> None:
    """Train a finder. If it is interrupted, the same command resumes it."""
    from dhn_training.data.layouts import read_scenes, read_signs
    from dhn_training.synthesis.designs import designer_with
    from dhn_training.train.finder import train_finder
    from dhn_training.train.run import RunOptions

    check_writable(output)
    run = RunOptions(epochs, seed, start and resolve(start, "finder.ckpt"), devices, workers, batch, reuse or 1)
    designer = designer_with(artwork or (), fonts or ())
    train_finder(read_scenes(data), output, read_signs(signs) if signs else [], designer, run)


def teach(
    examples: Annotated[
        Path, typer.Argument(help="A review store, or a folder of pictures or drawings for each class.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="Its .ckpt and its .onnx are written.")] = Path(
        "taught.onnx"
    ),
    start: Annotated[Path, typer.Option("--from", help="The checkpoint to teach.")] = Path("bundled"),
    steps: Annotated[int, typer.Option(min=1, help="Updates of the classifier.")] = 250,
    seed: Seed = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Add classes and fix mistakes from a few examples. Nothing is written if the old classes get worse."""
    from dhn_training.data.layouts import read_signs
    from dhn_training.nn.checkpoint import Checkpoint
    from dhn_training.teaching import teach as teaching
    from dhn_training.tracing.from_checkpoint import export_checkpoint

    start, checkpoint, exported = (
        resolve(start, "classifier.ckpt"),
        output.with_suffix(".ckpt"),
        output.with_suffix(".onnx"),
    )
    check_writable(checkpoint)
    taught = teaching.teach(read_signs(examples), Checkpoint.load(start), steps, seed)
    with superseding(checkpoint) as scratch, superseding(exported) as exported_scratch:
        taught.checkpoint.save(scratch)
        exported_scratch.write_bytes(export_checkpoint(scratch, None, None).to_bytes())
    written = [str(exported), str(checkpoint)]
    if as_json:
        print(json.dumps({"written": written, "classes": list(map(asdict, taught.classes)), "notes": taught.notes}))
        return
    for each in taught.classes:
        if not each.twin_of:
            name = f"New class {each.class_id}: {each.name}" if each.new else each.name
            print(f"{name}, accepted and right in {each.before} of {each.judged} pictures before, and {each.after} now")
    print(*taught.notes, *written, sep="\n")
