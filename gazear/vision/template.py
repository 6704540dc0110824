"""Checks that a known pattern is where it should be, and measures exactly where.

Markers, catalog pictures and remembered faces are all templates. Aligning a whole pattern is far
cheaper than searching for it, is not biased by blur as corner finding is, and works when it is too
soft to decode. The method is inverse compositional alignment (Baker and Matthews), with gain and
uneven light solved for alongside.
"""

from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from gazear.records.catalog import UNIT_SQUARE
from gazear.records.units import Array, Image
from gazear.vision.geometry import IDENTITY, Landmarks, flatten, lift, warp_basis
from gazear.vision.patch import Patch, frame_of, straighten
from gazear.vision.scene import Scene

_MARGIN_PX = 9
_FEWEST_BLOCKS = 4
_CONVERGED_PX = 0.12
_FOUND = 0.65
_UNCOVERED = 0.9
_GLARE = 228
_PLAIN_GREY_LEVELS = 1.0


class Match(NamedTuple):
    landmarks: Landmarks
    score: float
    """Correlation over the blocks that were used."""
    coverage: float
    """Their share of the blocks that are in view; the rest are hidden or different."""
    aligned: Image


class Template:
    """A square image of a parallelogram of an object, judged in blocks × blocks parts."""

    def __init__(self, image: Image, corners_mm: Array, blocks: int = 1, known: Image | None = None) -> None:
        self.image, self.corners_mm, self.blocks, self._known = image, corners_mm, blocks, known
        self.frame = frame_of(corners_mm)
        self.side = len(image)
        half = self.side / 2
        self._from_centred = np.array([[half, 0, half - 0.5], [0, half, half - 0.5], [0, 0, 1]])
        self._to_centred = np.linalg.inv(self._from_centred)

    def patch(self, scene: Scene, homography: Array) -> Patch | None:
        """The part of the scene where `homography` expects this, or None if too little is in view."""
        patch = straighten(scene, homography @ self.frame, self.side, _MARGIN_PX)
        if patch is None or patch.side_px < 0.4 * self.side:
            return None
        return patch if self._usable(patch).sum() >= min(_FEWEST_BLOCKS, self.blocks) else None

    def match(self, patch: Patch, homography: Array) -> Match | None:
        """Align with a patch: from where it is expected, then from the best shift, then in part."""
        usable = used = self._usable(patch)
        guesses = [np.array([[1.0, 0, _MARGIN_PX], [0, 1, _MARGIN_PX], [0, 0, 1]])]
        warp, aligned, score = self._align(patch.image, guesses[0], used)
        if score < _FOUND and abs((shifted := self._best_shift(patch.image, used)) - guesses[0]).max() > 1:
            guesses.append(shifted)
            warp, aligned, score = self._align(patch.image, shifted, used)
        if self.blocks > 1 and score < _UNCOVERED:
            # Something in front would drag the fit, so blocks are also judged where they were expected.
            views = [self._warped(patch.image, guess) for guess in (warp, *guesses)]
            alike = [usable & self._alike_blocks(view) for view in views]
            best = int(np.argmax([blocks.sum() for blocks in alike]))
            if max(_FEWEST_BLOCKS, 0.3 * usable.sum()) <= alike[best].sum() < usable.sum():
                in_part = self._align(patch.image, (warp, *guesses)[best], alike[best])
                if in_part[2] > score:
                    (warp, aligned, score), used = in_part, alike[best]
        if score < _FOUND:
            return None
        square = self._extent(used)
        found = (flatten(lift(warp, square * self.side - 0.5)) + (0.5 - _MARGIN_PX)) / self.side
        flat = flatten(lift(homography @ self.frame, found))
        pixel = abs(flat[2] - flat[0]).sum() / (square[2] - square[0]).sum() / self.side
        coverage = np.count_nonzero(used) / np.count_nonzero(usable)
        sigma = pixel * (0.04 + 0.5 * (1 - score) ** 0.5 * self.blocks**0.5) / coverage
        partial = bool(coverage < 0.7)
        landmarks = Landmarks(lift(self.frame, square)[:, :2], flat, sigma, self.blocks > 1 and not partial, partial)
        return Match(landmarks, score, coverage, aligned)

    def resembles(self, patch: Patch) -> bool:
        """Whether at least the broad lights and darks agree, as they do through blur, glare or a poor photo."""
        return cv2.minMaxLoc(cv2.matchTemplate(patch.image, self.image, cv2.TM_CCOEFF_NORMED))[1] > 0.55

    def _align(self, image: Image, start: Array, used: Array) -> tuple[Array, Image, float]:
        solver, warp = _solver(self, used.tobytes()), start
        for _ in range(8):
            aligned = self._warped(image, warp)
            solution = solver @ aligned.ravel()
            if not solution[8] > 1e-3:
                return warp, aligned, 0
            step = solution / solution[8]
            step[8] = 0
            size_px = abs(step).max() * self.side / 2
            if size_px > _MARGIN_PX:
                return warp, aligned, 0
            warp = warp @ self._from_centred @ cv2.invert(IDENTITY + step.reshape(3, 3))[1] @ self._to_centred
            if size_px < _CONVERGED_PX:
                break
        stretched = abs(warp[:2, :2] / warp[2, 2] - IDENTITY[:2, :2]).max() > 0.4
        detail, expected = self._detail(aligned)[used].ravel(), self._own_detail[used].ravel()
        score = float(detail @ expected) / (float(detail @ detail) * float(expected @ expected) + 1e-6) ** 0.5
        return warp, aligned, 0 if stretched else min(score, 1)

    def _warped(self, image: Image, warp: Array) -> Image:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(image, warp, (self.side, self.side), None, flags, cv2.BORDER_REPLICATE)

    def _best_shift(self, image: Image, used: Array) -> Array:
        (left, top), _, (right, bottom), _ = (self._extent(used) * self.side).round().astype(int).tolist()
        around = image[top : bottom + 2 * _MARGIN_PX, left : right + 2 * _MARGIN_PX]
        scores = cv2.matchTemplate(around, self.image[top:bottom, left:right], cv2.TM_CCOEFF_NORMED)
        x, y = cv2.minMaxLoc(scores)[3]
        return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])

    def _usable(self, patch: Patch) -> Array:
        usable, inner = self._textured, slice(_MARGIN_PX, -_MARGIN_PX)
        if patch.inside is not None:
            usable = usable & (self._split(patch.inside[inner, inner]).mean(1) > 0.95)
        if self.blocks > 1 and patch.image.max() > _GLARE:
            usable = usable & (self._split((patch.image[inner, inner] > _GLARE) & (self.image < 180)).mean(1) < 0.1)
        return usable

    def _extent(self, used: Array) -> Array:
        """The rectangle around the blocks used, within the unit square."""
        if used.all():
            return UNIT_SQUARE
        places = np.argwhere(used.reshape(self.blocks, -1))[:, ::-1]
        extent: Array = (places.min(0) + UNIT_SQUARE * (np.ptp(places, axis=0) + 1)) / self.blocks
        return extent

    def _split(self, image: Image) -> Array:
        size = self.side // self.blocks
        return image.reshape(self.blocks, size, self.blocks, size).swapaxes(1, 2).reshape(-1, size * size)

    def _detail(self, image: Image) -> Array:
        """Blocks without their own brightness, which unrelated pictures often have in common."""
        blocks = self._split(image)
        detail: Array = blocks - blocks.sum(1, keepdims=True) / blocks.shape[1]
        return detail

    def _alike_blocks(self, image: Image) -> Array:
        """Those with the template's pattern, and not with far more contrast than the rest."""
        detail, expected = self._detail(image), self._own_detail
        energy, expected_energy = (detail**2).sum(1) + 1e-6, (expected**2).sum(1) + 1e-6
        alike: Array = (detail * expected).sum(1) > 0.6 * np.sqrt(energy * expected_energy)
        gains = energy / expected_energy
        return alike & (gains < 6 * np.median(gains[alike])) if alike.any() else alike

    @cached_property
    def _own_detail(self) -> Array:
        return self._detail(self.image)

    @cached_property
    def _textured(self) -> Array:
        textured: Array = self._own_detail.std(1) > _PLAIN_GREY_LEVELS
        return textured if self._known is None else textured & (self._split(self._known).min(1) > 0)


@lru_cache(maxsize=128)
def _solver(template: Template, used: bytes) -> Array:
    """Takes an image to its least-squares mix of eight warps of the template, then the template itself."""
    moves, light = _bases(template.side)
    down, across = np.gradient(template.image * (template.side / 2))
    warps = across.reshape(-1, 1) * moves[:, 0] + down.reshape(-1, 1) * moves[:, 1]
    size = template.side // template.blocks
    mask = np.frombuffer(used, bool).reshape(template.blocks, -1).repeat(size, 0).repeat(size, 1)
    # Blur adds second derivatives. Left out, it would pass for a change of size.
    blurs = [cv2.Sobel(template.image, -1, *order).ravel() for order in ((2, 0), (1, 1), (0, 2))]
    basis = np.column_stack([warps, template.image.ravel(), light, *blurs]) * mask.reshape(-1, 1)
    normal = basis.T @ basis
    # Damping keeps a pattern of stripes, or a few blocks, from sliding along what it cannot see.
    damping = np.append(np.full(8, 1e-4 * np.trace(normal[:8, :8])), np.full(len(normal) - 8, 1e-6))
    solver: Array = (np.linalg.inv(normal + np.diag(damping))[:9] @ basis.T).astype(np.float32)
    return solver


@cache
def _bases(side: int) -> tuple[Array, Array]:
    x, y = ((np.mgrid[:side, :side][::-1] + 0.5) * 2 / side - 1).reshape(2, -1)
    return warp_basis(np.column_stack([x, y])), np.column_stack([np.ones(side * side), x, y])
