from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dhn_edge import Sign
from dhn_edge.imaging.boxes import intersections
from dhn_edge.imaging.frames import Frame
from dhn_edge.sinks.overlay import annotate, draw_signs, place_caption
from sightings import Drive, sighting


@given(st.lists(st.tuples(st.integers(0, 620), st.integers(0, 340), st.integers(60, 300)), min_size=2, max_size=10))
def test_captions_stay_in_the_frame_and_off_each_other(signs):
    boxes, captions = [(x, y, x + 20, y + 20) for x, y, _ in signs], []
    for box, (*_, width) in zip(boxes, signs, strict=True):
        captions.append(place_caption((width, 16), box, (640, 360), captions, boxes))
    assert all(0 <= x1 < x2 <= 640 and 0 <= y1 < y2 <= 360 for x1, y1, x2, y2 in captions)
    assert not any(intersections(np.array([one]), np.array([other])) for one, other in combinations(captions, 2))


def test_crowded_signs_keep_all_their_captions():
    def painted(count):
        signs = [Sign((300 + n, 150, 304 + n, 154), sighting("stop").prediction) for n in range(count)]
        return np.count_nonzero(draw_signs(Frame(np.zeros((360, 640, 3), np.uint8)), signs).image.any(axis=2))

    assert painted(4) > 3.5 * painted(1)


def test_the_overlay_shows_the_limit():
    first, *_, last = Drive(10).go_past("speed_limit_50").results
    black = Frame(np.zeros_like(first.image))
    assert not np.array_equal(annotate(black, first).image[:40, :150], annotate(black, last).image[:40, :150])
