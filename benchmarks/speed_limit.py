"""How much of a composed drive has the right limit in force. Needs the `train` extra, GTSRB and GTSDB.

python benchmarks/speed_limit.py GTSRB GTSDB [--legs 60] [--seed 0] [--picture sheet.png]

A leg is ten seconds at one speed, with one thing in it. The signs are GTSRB's held-out tracks, which no bundled weight
was trained on. Each grows and drifts outward as a roadside sign does, over held-out GTSDB scenes that zoom towards
the horizon. That is no real video: it has no parallax and no motion blur, and far more signs than a road.
"""

import argparse
import math
import time
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

import dhn_edge
from dhn_edge.catalogue import CATALOGUE
from dhn_training.data.layouts import read_scenes, read_signs
from dhn_training.data.scenes import split_scenes
from dhn_training.data.signs import split_by_track

FPS, LEG, PASSED_AT, RED_LIGHT, GRACE = 15, 10, 4.5, 4, 2  # seconds, but for the first
SIZE, HORIZON, FOCAL = (1280, 720), np.array([640, 400]), 1150  # pixels
SIGN = 0.7  # metres
ZOOM, SCENE_LASTS = 0.3, 2.5  # a scene grows by this much a second, until the next takes its place
# What the legs hold, in turn. Only a plate is drawn, so its leg does not count towards the distance.
KINDS = ["limit", "other", "limit", "lorry", "red light", "end", "limit", "lorry", "limit", "plate"]
POOLS = {"speed_limit": "limit", "end_of_speed_limit": "end", "end_of_all_restrictions": "end"}


class Composer:
    def __init__(self, gtsrb, gtsdb, seed, fps=FPS):
        self.rng, self.fps = np.random.default_rng(seed), fps
        tracks = defaultdict(list)
        for sign in split_by_track(read_signs(gtsrb))[1]:
            tracks[sign.track].append(sign)
        self.pools = defaultdict(list)
        for views in tracks.values():
            self.pools[POOLS.get(CATALOGUE[views[0].label].meaning.kind, "other")].append(views)
        self.scenes = split_scenes(read_scenes(gtsdb))[1]
        self.grain = self.rng.integers(0, 4, (3, *SIZE[::-1], 3), np.uint8)
        self.driven, self.scene = math.inf, None

    def choose(self, options):
        return options[self.rng.integers(len(options))]

    def background(self, moving):
        self.driven += moving / self.fps
        if self.driven >= SCENE_LASTS:
            self.driven, self.scene = 0, cv2.resize(self.choose(self.scenes).without_signs(), SIZE)
        corner = np.rint(HORIZON * (1 - math.exp(-ZOOM * self.driven))).astype(int)
        far_corner = np.rint(corner + np.multiply(SIZE, math.exp(-ZOOM * self.driven))).astype(int)
        return cv2.resize(self.scene[corner[1] : far_corner[1], corner[0] : far_corner[0]], SIZE)

    def leg(self, kind):
        """The sign's meaning, and each frame with the seconds driven in this leg and whether the vehicle moves."""
        views = self.choose(self.pools[kind if kind in ("other", "end") else "limit"])
        return CATALOGUE[views[0].label].meaning, self.frames(kind, views)

    def frames(self, kind, views):
        rng, fps = self.rng, self.fps
        speed, aside, above = rng.uniform(9, 25), self.choose([-1, 1, 1]) * rng.uniform(3, 6), rng.uniform(0.8, 1.8)
        steps = [(index / fps, True) for index in range(LEG * fps)]
        if kind == "red light":
            stop = round((PASSED_AT - 16 / speed) * fps)
            steps[stop + 1 : stop + 1] = [(stop / fps, False)] * (RED_LIGHT * fps)
        disc, sway, overtaken = rng.uniform(26, 50), rng.uniform(0, 2 * math.pi), rng.random() < 0.3
        for index, (driven, moving) in enumerate(steps):
            frame = self.background(moving)
            if kind == "lorry":  # followed at a distance that varies, until it turns off or is overtaken
                side = disc * (1 + 0.08 * math.sin(driven + sway))
                if overtaken and driven > 4:
                    side /= max(1 - (driven - 4) / 3, 0.1)
                centre = HORIZON + side * np.array([1.5 + overtaken * max(driven - 4, 0), 0.5])
                if driven < 7:
                    corners = np.rint([centre - side * np.array([3.5, 4]), centre + side * np.array([1, 1.5])])
                    cv2.rectangle(frame, *corners.astype(int).tolist(), (120, 115, 110), -1)
                    paste(frame, views, centre + rng.normal(0, 0.7, 2), side)
            elif (distance := speed * (PASSED_AT - driven)) > 2:
                side, centre = FOCAL * SIGN / distance, HORIZON + FOCAL * np.array([aside, -above]) / distance
                paste(frame, views, centre + rng.normal(0, 0.7, 2), side)
                if kind == "plate":
                    paste_plate(frame, centre, side)
            yield cv2.add(frame, self.grain[index % 3]), driven, moving


def paste(frame, views, centre, side):
    """The view of the track that was taken at about this size, with its own surroundings fading out."""
    view = min(views, key=lambda view: abs(view.box[2] - view.box[0] - side))
    x1, y1, x2, y2 = view.box
    opaque = np.zeros(view.picture.shape[:2], np.float32)
    opaque[y1 - 1 : y2 + 1, x1 - 1 : x2 + 1] = 1
    blend(frame, view.picture, cv2.GaussianBlur(opaque, (3, 3), 0), side / (x2 - x1), centre)


def paste_plate(frame, centre, side):
    plate = np.full((55, 100, 3), 215, np.uint8)
    cv2.rectangle(plate, (3, 3), (96, 51), (30, 30, 30), 2)
    cv2.putText(plate, "22-6 h", (12, 37), cv2.FONT_HERSHEY_SIMPLEX, 0.85, (30, 30, 30), 2, cv2.LINE_AA)
    blend(frame, plate, np.ones(plate.shape[:2], np.float32), side / 100, centre + np.array([0, 0.83 * side]))


def blend(frame, picture, opacity, scale, centre):
    size = np.maximum(np.rint(np.multiply(picture.shape[1::-1], scale)), 1).astype(int)
    left, top = np.rint(centre - size / 2).astype(int)
    under = frame[max(top, 0) : max(top + size[1], 0), max(left, 0) : max(left + size[0], 0)]
    if under.size:
        shown = np.s_[max(-top, 0) : max(-top, 0) + under.shape[0], max(-left, 0) : max(-left, 0) + under.shape[1]]
        how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        picture, opacity = (cv2.resize(each, size.tolist(), interpolation=how)[shown] for each in (picture, opacity))
        under[:] = under + opacity[..., None] * (picture - under.astype(np.float32))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gtsrb", type=Path)
    parser.add_argument("gtsdb", type=Path)
    parser.add_argument("--legs", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--picture", help="Save a frame of each of the first nine legs.")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    composer, clock, truth = Composer(options.gtsrb, options.gtsdb, options.seed), 0, "unknown"
    distance, strictly, legs, spoilt, shown = Counter(), Counter(), Counter(), Counter(), []
    with dhn_edge.Pipeline(backend="cpu", country="DE") as pipeline:
        started = time.process_time()
        for number in range(options.legs):
            kind = KINDS[number % len(KINDS)]
            meaning, frames = composer.leg(kind)
            before = truth
            truth = {"other": truth, "lorry": truth, "end": "ended", "plate": "uncertain"}.get(kind, meaning.value)
            for frame, driven, moving in frames:
                limit = pipeline.process(frame, (clock := clock + 1 / FPS)).speed_limit
                stated = limit.value or limit.state
                now = truth if driven >= PASSED_AT else before
                if moving and "uncertain" not in (now, truth):
                    verdict = "right" if stated == now else "wrong" if limit.value else "not known"
                    strictly[verdict] += 1
                    if before != "uncertain" or driven >= PASSED_AT + GRACE:
                        distance["right" if stated == before and driven < PASSED_AT + GRACE else verdict] += 1
                if len(shown) == number < 9 and driven >= PASSED_AT - 1:
                    shown.append(cv2.resize(frame, None, fx=0.5, fy=0.5))
            legs[kind] += 1
            if stated != truth:
                spoilt[kind] += 1
                print(f"leg {number} ({kind}, {meaning.kind} {meaning.value}) ends as {stated}, not as {truth}")
    for name, counts in ((f"with {GRACE} s allowed after each sign", distance), ("with no time allowed", strictly)):
        shares = ", ".join(f"{key} {counts[key] / counts.total():.2%}" for key in ("right", "not known", "wrong"))
        print(f"Share of the distance, {name}: {shares}")
    print("Legs that end right:", ", ".join(f"{kind} {n - spoilt[kind]} of {n}" for kind, n in legs.items()))
    print(f"{clock / 60:.0f} minutes of driving took {time.process_time() - started:.0f} s of processor time")
    if options.picture and len(shown) == 9:
        cv2.imwrite(options.picture, np.vstack([np.hstack(shown[row : row + 3]) for row in (0, 3, 6)]))


if __name__ == "__main__":
    main()
