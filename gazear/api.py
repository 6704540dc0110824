"""The public API: every name here is `gazear.<name>`, and all else may change."""

from gazear.app.app import App
from gazear.app.run import Progress
from gazear.records.camera import Camera
from gazear.records.camera_file import load_camera
from gazear.records.catalog import Catalog, Marker, Object
from gazear.records.catalog_file import load_catalog
from gazear.records.content import Content
from gazear.records.errors import GazearError, InputError, StoreError, TrainingError
from gazear.records.events import (
    DwellEnd,
    DwellEvent,
    DwellProgress,
    DwellStart,
    Event,
    ModeChange,
    Press,
    Relevant,
    Status,
    Undo,
)
from gazear.records.samples import Frame, GazeSample, Mark, Tick
from gazear.records.session import EndReason, Fixation, Mode, Session
from gazear.records.settings import Settings
from gazear.records.sighting import Box, Pose, Sighting
from gazear.relevance.dwell_model import DwellModel
from gazear.relevance.gp_model import GaussianProcess
from gazear.relevance.model_file import load_model, save_model
from gazear.relevance.predictor import Predictor
from gazear.relevance.training import Training, train
from gazear.sources.live.address import Address
from gazear.sources.live.discovery import discover
from gazear.sources.live.push import PushSource
from gazear.sources.opening import open_source
from gazear.sources.simulator import Exhibit, Gallery, Simulator, Viewpoint, Visitor
from gazear.sources.source import Source
from gazear.store.store import Store
from gazear.vision.boxes import Detector

__all__ = [
    "Address",
    "App",
    "Box",
    "Camera",
    "Catalog",
    "Content",
    "Detector",
    "DwellEnd",
    "DwellEvent",
    "DwellModel",
    "DwellProgress",
    "DwellStart",
    "EndReason",
    "Event",
    "Exhibit",
    "Fixation",
    "Frame",
    "Gallery",
    "GaussianProcess",
    "GazeSample",
    "GazearError",
    "InputError",
    "Mark",
    "Marker",
    "Mode",
    "ModeChange",
    "Object",
    "Pose",
    "Predictor",
    "Press",
    "Progress",
    "PushSource",
    "Relevant",
    "Session",
    "Settings",
    "Sighting",
    "Simulator",
    "Source",
    "Status",
    "Store",
    "StoreError",
    "Tick",
    "Training",
    "TrainingError",
    "Undo",
    "Viewpoint",
    "Visitor",
    "discover",
    "load_camera",
    "load_catalog",
    "load_model",
    "open_source",
    "save_model",
    "train",
]
