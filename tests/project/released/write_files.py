"""Writes `files.tar.xz`: what a user of release 0.1.0 (commit e3af218) may have stored, made from drawings alone.

    PYTHONPATH=$OLD:$OLD/export:$OLD/training:$OLD/tests python write_files.py    # $OLD is a checkout of that commit

Every file comes from that release's own commands. The one liberty is that training starts with most filters at zero,
where they stay, so that the files compress well. The engine is left out: it would run on one kind of GPU only.
"""

import json
import os
import tarfile
import tempfile
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import torch
import typer
from dhn_training.checkpoint import Checkpoint
from dhn_training.drawing.other_signs import HELD_OUT, OTHER_SHAPES
from dhn_training.labels import CATALOGUE_LABELS
from dhn_training.layers import ConvBlock
from dhn_training.run import RunOptions

import dhn_edge
from dhn_edge.cli.app import app as edge
from dhn_edge.review.store import ReviewStore
from dhn_export.cli import app as export
from dhn_training.cli import app as train
from helpers import drawn, road, save, write_class_folders, write_video, write_yolo

ARCHIVE = Path(__file__).absolute().with_name("files.tar.xz")
KEPT = ["taught.ckpt", "taught.onnx", "taught.engine.json", "finder.ckpt", "finder.onnx", "review", "reproduction"]
KEPT += ["paper-data", "pictures", "road.png", "events.jsonl", "expected.json"]
LIVE_FILTERS = 28
NO_PARKING = OTHER_SHAPES["no parking"][1]
full_network = RunOptions.starting_network


def thin_network(run, spec):
    network, inputs = full_network(run, spec), None
    for layer in network.modules():
        if isinstance(layer, ConvBlock):
            layer.conv.weight.data[LIVE_FILTERS:] = 0
            if inputs and layer.conv.in_channels == inputs:
                layer.conv.weight.data[:, LIVE_FILTERS:] = 0
            inputs = layer.conv.out_channels
        elif isinstance(layer, torch.nn.Linear):
            layer.weight.data[:, LIVE_FILTERS:] = 0
    return network


def call(app, line):
    app(line.split(), standalone_mode=False)


def write_models():
    frames = [road(CATALOGUE_LABELS[seed], ahead=7 + seed % 12, seed=seed).frame(0) for seed in range(36)]
    write_yolo(Path("scenes"), [(picture, [(0, box)]) for picture, [box] in frames])
    write_class_folders(Path("signs"), CATALOGUE_LABELS, 12)
    write_class_folders(Path("examples"), {"no_parking": NO_PARKING}, 8)
    write_class_folders(Path("unseen"), {"stop": "stop", "yield": "yield", "no_parking": NO_PARKING}, 30, seed=5)
    call(train, "finder scenes --signs signs --epochs 5 -o finder.ckpt")
    call(train, "fit signs --expert --drawings 6000 --batch 64 --epochs 25 -o base.ckpt")
    replace(Checkpoint.load(Path("base.ckpt")), finder=Checkpoint.load(Path("finder.ckpt"))).save(Path("base.ckpt"))
    call(train, "teach examples --from base.ckpt -o taught.onnx")
    call(train, "calibrate taught.onnx unseen --max-error 0.2")
    call(export, "finder.ckpt")
    call(export, "taught.onnx --trt")


def write_store():
    roads = [road(sign, ahead=16) for sign in ("stop", NO_PARKING, HELD_OUT["ring with a logo"])]
    frames = [each.frame(step / 30)[0] for each in roads for step in (*range(4), *[99] * 70)]
    write_video(Path("drive.mp4"), frames + [frames[0] * 0] * 40)  # the lens is covered at the end
    call(edge, "run drive.mp4 --model taught.onnx --jsonl events.jsonl --review-dir review --review-share 1")
    with closing(ReviewStore(Path("review"))) as store:
        first, second, *_ = [row["id"] for row in store.sql.execute("SELECT id FROM items ORDER BY time")]
        store.label([first], "stop")
        store.label([second], "Parken: verboten")
        items = store.sql.execute("SELECT id, label, predicted, source FROM items").fetchall()
        return [dict(item) | {"crops": [crop.tight.shape for crop in store.crops(item["id"])]} for item in items]


def write_reproduction():
    for part, count in (("train", 12), ("test", 2)):
        for label in ("stop", "yield"):
            for index, crop in enumerate(drawn(label, count, seed=count, side=20)):
                save(Path("paper-data", part, label, f"{index}.png"), crop)
    cell = "--table 1 --configuration rgConf+LBP --regime joint --seeds 1 --epochs 2 --vae-size 32 --vae-width 0.004"
    call(train, f"reproduce paper-data {cell}")
    for figure in Path("reproduction").glob("*.png"):
        figure.unlink()
    return cell


def readings():
    for name, drawing in {"stop": "stop", "keep_right": "keep_right", "no_parking": NO_PARKING}.items():
        save(Path("pictures", f"{name}.png"), drawn(drawing, 1, seed=3, side=48)[0])
    save(Path("road.png"), road(NO_PARKING, size=(320, 180), ahead=8).frame(0)[0])
    with dhn_edge.Pipeline("taught.onnx") as pipeline:
        return {
            "labels": pipeline.classifier.labels,
            "pictures": {path.name: asdict(pipeline.classifier.classify(path)) for path in Path("pictures").iterdir()},
            "road": [asdict(sign) for sign in pipeline.detect("road.png")],
        }


def options():
    commands = {"dhn-export": typer.main.get_command(export)}
    for name, app in (("dhn-edge", edge), ("dhn-train", train)):
        commands |= {f"{name} {word}": each for word, each in typer.main.get_command(app).commands.items()}
    return {
        name: [word for each in command.params for word in each.opts + each.secondary_opts if word[0] == "-"]
        for name, command in commands.items()
    }


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def write_the_rest():
    expected = {"items": write_store(), "cell": write_reproduction(), "options": options(), **readings()}
    Path("expected.json").write_text(json.dumps(expected, indent=1))
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for name in KEPT:
            archive.add(name, filter=without_owner)


if __name__ == "__main__":
    RunOptions.starting_network = thin_network
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_models()
        write_the_rest()
