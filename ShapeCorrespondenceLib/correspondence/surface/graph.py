"""A mesh as a graph of sites and their neighbours."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import SuperLU, splu

from ...geometry.arrays import Array
from ...geometry.surface import Surface


class Graph:
    """What depends only on a mesh's triangles, and so is shared by all subjects."""

    def __init__(self, mesh: Surface) -> None:
        self.edges, self.boundary = mesh.edges, mesh.boundary
        starts, ends = np.vstack([self.edges, self.edges[:, ::-1]]).T
        self.adjacency = csr_array((np.ones(len(starts)), (starts, ends)), (len(mesh.points),) * 2)
        self.degrees = np.diff(self.adjacency.indptr)
        self._factors: dict[float, SuperLU] = {}

    @cached_property
    def neighbours(self) -> Array:
        """Each site's neighbours, (sites, most), padded with the site itself."""
        table = np.arange(len(self.degrees))[:, None].repeat(self.degrees.max(), axis=1)
        table[np.arange(table.shape[1]) < self.degrees[:, None]] = self.adjacency.indices
        return table

    @cached_property
    def colours(self) -> list[Array]:
        """Sets of sites with no neighbours among them, so that each can be updated at once."""
        ranks = np.random.default_rng(0).permutation(len(self.degrees)) + 1
        left, colours = np.ones(len(ranks), bool), []
        while left.any():
            free, colour = left.copy(), np.zeros_like(left)
            while free.any():
                colour |= free & ((ranks * free)[self.neighbours].max(axis=1) <= ranks)
                free &= ~self.grow(colour)
            colours.append(np.flatnonzero(colour))
            left &= ~colour
        return colours

    def grow(self, chosen: Array, rings: int = 1) -> Array:
        """A mask of sites, widened by `rings` of neighbours."""
        for _ in range(rings):
            chosen = chosen | (self.adjacency @ chosen > 0)
        return chosen

    def patches(self, chosen: Array) -> Array:
        """A label for each site. Chosen sites that are joined share one; others have their own."""
        starts, ends = self.edges[chosen[self.edges[:, 0]] & chosen[self.edges[:, 1]]].T
        links = csr_array((np.ones(len(starts)), (starts, ends)), self.adjacency.shape)
        return connected_components(links, directed=False)[1]

    def smooth(self, values: Array, reach: float) -> Array:
        """Values per site, (sites, ...), blurred over about `reach` edges."""
        if reach not in self._factors:
            # On a mesh with six neighbours a site, the graph Laplacian is 1.5 times the true one.
            stiffness = reach**2 / 1.5
            system = diags_array(1 + stiffness * self.degrees) - stiffness * self.adjacency
            self._factors[reach] = splu(
                system.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}
            )
        return self._factors[reach].solve(values)
