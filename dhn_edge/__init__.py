"""Reads traffic signs from a camera, and says when it should not be trusted."""

from dhn_edge.catalogue.meaning import Meaning
from dhn_edge.classification.classifier import Classifier
from dhn_edge.errors import DhnError
from dhn_edge.pipeline import Pipeline
from dhn_edge.results import FrameResult, HealthEvent, PassedSign, Prediction, Sign, SignEvent, SpeedLimit
from dhn_edge.review.recorder import ReviewOptions
from dhn_edge.sources.camera import Camera

__all__ = [
    "Camera",
    "Classifier",
    "DhnError",
    "FrameResult",
    "HealthEvent",
    "Meaning",
    "PassedSign",
    "Pipeline",
    "Prediction",
    "ReviewOptions",
    "Sign",
    "SignEvent",
    "SpeedLimit",
]
