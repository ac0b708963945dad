"""Reading one recording, which is a survey's unit of work."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import cv2

from dhn_edge.errors import DhnError, InputError, ModelError, SourceError
from dhn_edge.imaging.frames import as_frame
from dhn_edge.pipeline import Pipeline
from dhn_edge.sources.bags import open_bag, topics_to_split
from dhn_edge.sources.capture import Capture
from dhn_edge.sources.ros_images import IMAGE_TYPES
from dhn_edge.survey.fingerprints import identify_models
from dhn_edge.survey.frames import Wanted, bag_frames, video_frames
from dhn_edge.survey.geometry.route import Route
from dhn_edge.survey.geometry.triangulation import Lens
from dhn_edge.survey.positions.clocks import on_recordings_clock
from dhn_edge.survey.positions.embedded import Metadata, bag_log, bag_metadata, photo_metadata, video_metadata
from dhn_edge.survey.positions.fixes import Fixes
from dhn_edge.survey.positions.logs import read_log
from dhn_edge.survey.recordings import printable
from dhn_edge.survey.records import Reading, Recording, Settings
from dhn_edge.survey.sampling import Sampler
from dhn_edge.survey.sightings import SightingCollector

_BETWEEN_CAMERAS = 1e6  # metres; two cameras of one bag may see one sign at once


def read_recording(recording: Recording, settings: Settings) -> Reading:
    """A fault of the recording is in the result. One of the models or settings is raised, since it would recur."""
    reader = Reader(recording, settings, _pipeline(settings))
    try:
        {"video": reader.read_video, "photo": reader.read_photo, "bag": reader.read_bag}[recording.kind]()
    except (InputError, SourceError) as error:
        reader.fail(error)
    except DhnError:
        raise
    except Exception as error:  # damaged files find the gaps in any parser, and must not end a survey of thousands
        reader.fail(f"it could not be read ({type(error).__name__}: {error}); check that it is whole")
    return reader.reading


@lru_cache(maxsize=1)
def _pipeline(settings: Settings) -> Pipeline:
    cv2.setNumThreads(1)  # each core has a recording of its own
    if settings.models != identify_models(settings.model, settings.finder):
        raise ModelError("a worker has other models than this machine; install the same release and files on all")
    models = settings.model, settings.finder, settings.backend
    return Pipeline(*models, min_confidence=settings.min_confidence, country=settings.country)


class Reader:
    def __init__(self, recording: Recording, settings: Settings, pipeline: Pipeline):
        self._recording, self._settings, self._pipeline = recording, settings, pipeline
        self.reading = Reading()

    def fail(self, cause: object) -> None:
        self.reading.faults.append(printable(" ".join(str(cause).splitlines())))

    def read_video(self) -> None:
        path = self._recording.path
        self.read_frames(partial(video_frames, path), self._with_positions(video_metadata(path)))

    def read_photo(self) -> None:
        frame = self._settings.mounting.upright(as_frame(self._recording.path))
        metadata = photo_metadata(self._recording.path)
        # A photograph's own position needs no clock, and so cannot be matched wrongly.
        metadata = metadata if metadata.fixes else self._with_positions(metadata)
        route = Route(metadata.fixes, metadata.direction) if metadata.fixes else None
        collector = SightingCollector(self._lens(frame.size[0], metadata), route, metadata.start)
        collector.add_photo(frame, self._pipeline.detect(frame))
        self.reading.frames = 1
        self._keep(collector, route, metadata, 0)

    def read_bag(self) -> None:
        path, named = self._recording.path, self._recording.topic
        topics: Sequence[str | None] = [named] if named else topics_to_split(path)
        for topic in topics or [None]:
            with open_bag(path) as bag:
                full_name = next((name for name in bag.topics(*IMAGE_TYPES) if _is_topic(name, topic)), "")
                metadata, log = bag_metadata(bag, full_name), bag_log(bag)
            self.read_frames(partial(bag_frames, path, topic, metadata.start or 0), self._with_positions(metadata, log))

    def _with_positions(self, metadata: Metadata, own_log: Fixes | None = None) -> Metadata:
        """From the first that covers the recording: --gps, the log of the same stem, or the recording itself."""
        offset = 0 if metadata.fixes else self._settings.clock_offset  # its own fixes have already set its clock
        start = None if metadata.start is None else metadata.start + offset
        paths = filter(None, (self._settings.gps, self._recording.log))
        logs: list[tuple[str, Callable[[], Fixes]]] = [(path.name, partial(read_log, path)) for path in paths]
        if own_log:
            logs.append(("its NavSatFix topic", lambda: own_log))
        causes = []
        for name, read in logs:
            try:
                log = read()
                if start is None:
                    start = self._start_without_a_clock(name, log)
                fixes = on_recordings_clock(log, name, start, metadata.duration, offset)
            except InputError as error:
                causes.append(error)
                continue
            return replace(metadata, start=start, fixes=fixes)
        if causes and not metadata.fixes:
            self.fail(causes[-1])
        return replace(metadata, start=start)

    def _start_without_a_clock(self, name: str, log: Fixes) -> float:
        if not (self._recording.log and self._recording.log.name == name):
            raise InputError(
                f"it has no creation time by which to match {name}; if they began together, give the log its stem"
            )
        self.reading.notes.append(f"it has no creation time, so it is taken to start with {printable(name)}")
        return log.times[0] + self._settings.clock_offset

    def read_frames(self, frames: Callable[[Wanted], Iterable[Capture]], metadata: Metadata) -> None:
        route = Route(metadata.fixes) if metadata.fixes else None
        sampler, collector, end = Sampler(route), None, 0.0
        stream = uuid.uuid4().hex  # a worker's threads share the pipeline
        try:
            for capture in frames(sampler.wants):
                assert capture.frame
                frame = self._settings.mounting.upright(capture.frame)
                result = self._pipeline.process(frame, capture.time, source=stream)
                lens = self._lens(frame.size[0], metadata)
                collector = collector or SightingCollector(lens, route, metadata.start)
                collector.add_frame(result)
                sampler.searched(capture.time, result.signs, lens)
                self.reading.frames, end = self.reading.frames + 1, capture.time
        except SourceError as error:  # what came before the damage still counts
            self.fail(error)
        finally:
            ending = self._pipeline.finish(stream)
        if collector:
            collector.add_frame(ending)
            self._keep(collector, route, metadata, end)

    def _lens(self, width: int, metadata: Metadata) -> Lens:
        return Lens.of(width, self._settings.fov, metadata.focal)

    def _keep(self, collector: SightingCollector, route: Route | None, metadata: Metadata, end: float) -> None:
        reading, sightings = self.reading, collector.sightings
        further = max(
            (each.location.along + _BETWEEN_CAMERAS for each in reading.sightings if each.location), default=0
        )
        reading.sightings += [
            replace(each, location=each.location and replace(each.location, along=each.location.along + further))
            for each in sightings
        ]
        if route:
            reading.route += route.outline(0, end)
            reading.guessed_lens |= bool(sightings) and not (self._settings.fov or metadata.focal)
            if missed := sum(each.location is None for each in sightings):
                reading.notes.append(f"its GPS fixes cover only part of it, so {missed} of its signs have no place")


def _is_topic(name: str, wanted: str | None) -> bool:
    return wanted is None or name.strip("/") == wanted.strip("/")
