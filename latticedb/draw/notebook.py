"""The `Lattice` that users get, which a notebook shows as its Hasse diagram.

It only adds a picture to `fca.lattice.Lattice`, whose layer may not import the drawing code.
"""

from latticedb.fca import lattice


class Lattice(lattice.Lattice):
    __doc__ = lattice.Lattice.__doc__

    def _repr_svg_(self) -> str:
        """For notebooks: as much of the diagram, from the top, as is legible."""
        from latticedb.draw.picture import picture_bytes
        from latticedb.draw.sketch import sketch_overview

        return picture_bytes(sketch_overview(self.context, self.min_support), ".svg").decode()
