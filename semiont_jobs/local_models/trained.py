"""A trained model: a frozen encoder with a head of the user's own, its stored form, and its finder."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.numpy

from semiont_jobs.errors import DeterministicError
from semiont_jobs.inference.client import Found
from semiont_jobs.local_models.confidence import Calibration
from semiont_jobs.local_models.encoder import Window, encoder
from semiont_jobs.local_models.labels import known_types, labels, type_of
from semiont_jobs.local_models.recogniser import Entity, Recogniser
from semiont_jobs.local_models.sessions import usable_cores
from semiont_jobs.local_models.tags import known_tags, runs, tags_for
from semiont_jobs.model_name import DEFAULT_MODEL, ModelName

VERSION = 1
"""Of the stored form. A change to an encoder's revision, or to what a head is given, needs a new one."""
LAYERS = (6, 8, 10)
KNOWN_WEIGHT = 0.3
"""How much the default model's own odds count. It is far too sure of itself for them to count in full."""
ENGLISH = ModelName.parse(DEFAULT_MODEL).name
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
STATE = 768
WIDTH = STATE * len(LAYERS)
FEATURES = WIDTH + 2 * STATE


def features(states: Any, rows: Any = slice(None)) -> Any:
    """What a head sees of these words: their states, and those of each neighbour after the middle layer."""
    at, middle = np.arange(len(states))[rows], states[:, STATE : 2 * STATE]
    neighbours = middle[np.maximum(at - 1, 0)], middle[np.minimum(at + 1, len(states) - 1)]
    return np.concatenate([states[at], *neighbours], axis=1, dtype=np.float32)


class Words(NamedTuple):
    """What a head is given of a text. Each field has a row for each word."""

    spans: Any
    markable: Any
    first: Any
    """Whether no mention goes on into it."""
    offsets: Any
    """What each tag's score starts from."""
    states: Any

    @classmethod
    def of(cls, windows: Sequence[Window], kinds: Sequence[str]) -> Self:
        words = [(word, at == 0) for window in windows for at, word in enumerate(window.words)]
        offsets = np.zeros((len(words), tags_for(len(kinds))), np.float32)
        if windows[0].scores is not None:
            known = [known_tags(one.scores, labels(ENGLISH), kinds) for one in windows]
            offsets += KNOWN_WEIGHT * np.concatenate(known)
        return cls(
            np.array([word[:2] for word, _ in words]),
            np.array([word.markable for word, _ in words]),
            np.array([word.first or begins for word, begins in words]),
            offsets,
            np.concatenate([one.states for one in windows]),
        )

    def scores(self, head: Any) -> Any:
        """Each tag's score. The head has a row for each tag, which ends in its bias."""
        # Not a matrix product, whose threads would spin on the cores that the encoder needs.
        return self.offsets + np.einsum("wf,tf->wt", features(self.states), head[:, :-1]) + head[:, -1]

    def entities(self, scores: Any, kinds: Sequence[str]) -> Iterator[Entity]:
        for one in runs(scores, self.markable, self.first):
            yield Entity(
                int(self.spans[one.first, 0]), int(self.spans[one.last, 1]), kinds[one.kind], one.odds
            )


def default_entities(text: str, encoder_name: str, windows: Iterable[Window]) -> list[Entity]:
    """What the default model finds. It reads the text again only if another encoder gave these windows."""
    return [*Recogniser(ENGLISH).entities(text, windows if encoder_name == ENGLISH else None)]


@dataclass(frozen=True)
class Trained:
    encoder: str
    language: str | None
    """That of most of its documents, if it is known."""
    types: tuple[str, ...]
    kept: tuple[str, ...]
    """The types for which it gives the default model's answers."""
    calibration: Calibration
    kept_calibration: Calibration
    head: Any = field(repr=False, compare=False)

    @property
    def untaught(self) -> list[str]:
        """The default model's other types. On its encoder, the default's answers for them are free."""
        known = known_types(ENGLISH) if self.encoder == ENGLISH else ()
        return [one for one in known if one not in map(type_of, self.types)]

    def knows(self, name: str) -> bool:
        return type_of(name) in [*map(type_of, self.types), *self.untaught]

    def to_bytes(self) -> bytes:
        about = {"version": VERSION} | {name: one for name, one in vars(self).items() if name != "head"}
        text = np.frombuffer(json.dumps(about).encode(), np.uint8)
        return safetensors.numpy.save({"about": text, "head": np.ascontiguousarray(self.head, np.float32)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            arrays = safetensors.numpy.load(data)
            about = json.loads(arrays["about"].tobytes())
            if about["version"] > VERSION:
                raise DeterministicError(
                    "the model was trained by a newer semiont-jobs. Upgrade, or train it again"
                )
            calibrations = Calibration(*about["calibration"]), Calibration(*about["kept_calibration"])
            head = arrays["head"].reshape(tags_for(len(about["types"])), FEATURES + 1)
            return cls(
                about["encoder"],
                about["language"],
                (*about["types"],),
                (*about["kept"],),
                *calibrations,
                head,
            )
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            raise DeterministicError("the trained model is damaged. Train it again") from None


class Finder:
    max_concurrency = usable_cores()

    def __init__(self, trained: Trained) -> None:
        self._trained = trained
        self._kinds = [*map(type_of, trained.types)]
        self._kept = {*map(type_of, trained.kept), *trained.untaught}

    def find(self, text: str, units: Sequence[str]) -> dict[str, list[Found]]:
        trained, wanted = self._trained, {*map(type_of, units)}
        name = trained.encoder if wanted - self._kept else ENGLISH
        windows = [*encoder(name).read(text, LAYERS if wanted - self._kept else ())]
        found: list[tuple[Entity, Calibration]] = []
        if windows and wanted - self._kept:
            words = Words.of(windows, self._kinds)
            own = words.entities(words.scores(trained.head), self._kinds)
            found += [(one, trained.calibration) for one in own if one.kind not in self._kept]
        if wanted & self._kept:
            default = default_entities(text, name, windows)
            found += [(one, trained.kept_calibration) for one in default if one.kind in self._kept]
        return {
            unit: [
                Found(*one[:2], how.confidence(one.odds)) for one, how in found if one.kind == type_of(unit)
            ]
            for unit in units
        }
