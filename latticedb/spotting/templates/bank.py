"""The template bank: the templates that are sought together, and the poses that they may take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.options import Size
from latticedb.spotting.templates.template import Template

UPRIGHT = math.cos(math.radians(20))
"""The cosine of the greatest angle by which an upright symbol may lean."""


@dataclass(frozen=True, eq=False)
class TemplateBank:
    """Templates, with their arrays stacked for the kernels."""

    templates: Sequence[Template]
    may_turn: bool = True
    may_mirror: bool = True

    def sought_at(self, size: Size) -> Self:
        """A bank in which every template is sought at its own size, or every one at any size."""
        templates = [replace(one, has_known_size=size is Size.SAME) for one in self.templates]
        return replace(self, templates=templates)

    def allows(self, poses: Floats) -> Bools:
        """Whether each pose is turned or mirrored only as this bank permits."""
        is_upright = poses[:, 1, 1] > UPRIGHT * np.hypot(poses[:, 0, 1], poses[:, 1, 1])
        is_mirrored = np.linalg.det(poses[:, :, :2]) < 0
        return np.asarray((self.may_turn | is_upright) & (self.may_mirror | ~is_mirrored))

    @cached_property
    def probes(self) -> Floats:
        """Every template's probes: templates × probes × 7."""
        return np.stack([template.probes for template in self.templates])

    @cached_property
    def anchors(self) -> tuple[Floats, Floats, Ints]:
        """Every anchor's signature, its frame and its template's index, in order of signature."""
        signatures = np.concatenate([one.anchor_signatures for one in self.templates])
        frames = np.concatenate([one.anchor_frames for one in self.templates])
        counts = [len(one.anchor_frames) for one in self.templates]
        owners = np.repeat(np.arange(len(self.templates)), counts)
        order = np.argsort(signatures, kind="stable")
        return signatures[order], frames[order], owners[order]
