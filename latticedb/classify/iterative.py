"""Iterative recognition (Visani, Bertet and Ogier, 2011, 3.3.3)."""

from dataclasses import dataclass, replace
from typing import Self

from latticedb.arrays import Floats
from latticedb.classify.model import Known, Verdicts
from latticedb.classify.navigala import Navigala
from latticedb.lattice import Lattice
from latticedb.options import TrainOptions
from latticedb.scaling.scale import Scale


@dataclass(frozen=True, eq=False)
class Iterative:
    first: Navigala

    @classmethod
    def fit(cls, known: Known, options: TrainOptions) -> Self:
        end = known.blocks[0][2]
        own = replace(known, features=known.features[:, :end], categorical=known.categorical[:end])
        return cls(Navigala.fit(own, options))

    @property
    def scale(self) -> Scale:
        return self.first.scale

    def choices(self) -> list[str]:
        return self.first.choices()

    def decide(self, known: Known, lattice: Lattice, queries: Floats) -> Verdicts:
        return self.first.decide(known, lattice, queries)
