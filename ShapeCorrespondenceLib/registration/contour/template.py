"""Choosing the template outline and its neighbours, and what they show about the cohort."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.parameters import ContourParameters
from ...core.scan import Scan
from ...geometry.arrays import Array
from ...stats.misfits import misfit_limit
from ..matcher import by_typicality
from ..side import SideRule
from .matcher import ContourMatcher, outline_of, register_outline, side_in_plane
from .outline import SAMPLES, Outline
from .pose import Neighbours, PoseCandidate


def build_matcher(
    scans: Sequence[Scan], chosen: str | None, parameters: ContourParameters
) -> tuple[str, ContourMatcher]:
    """The template's ID, and a matcher from it and those of `scans` that fit it."""
    outlines = {scan.id: outline_of(scan).load() for scan in scans}
    closed = Counter(each.closed for each in outlines.values()).most_common(1)[0][0]
    scans = [scan for scan in scans if outlines[scan.id].closed == closed]
    distances = _rigid_distances([outlines[scan.id] for scan in scans], closed)
    first, *others = scans = [scans[row] for row in by_typicality(scans, distances, chosen)]
    arcs = outlines[first.id].locate(first.landmarks.points)
    neighbours = Neighbours(outlines[first.id].samples[None], arcs[None], closed, parameters)
    matcher, limit = _survey(neighbours, scans, outlines, [first.id])
    # The oddest quarter may hold another structure. The rest are spread out, to show what varies.
    examples = [scan for scan in others if scan.landmarks.present.any()]
    usual = others[len(examples) : len(others) - len(scans) // 4]
    members, angles = [first.id], [0.0]
    for scan in examples + usual[:: max(len(usual) // parameters.neighbours, 1)]:
        outline, neighbours = outlines[scan.id], matcher.neighbours
        found = register_outline(outline, scan.landmarks, scan.side, scan.broken, matcher)
        if found.misfit <= limit and not any(issue.flag for issue in found.issues):
            pose = found.transform
            samples = np.r_[neighbours.samples, [pose.samples(outline)]]
            arcs = np.r_[neighbours.landmarks, [pose.orient(outline).locate(scan.landmarks.points)]]
            matcher = replace(
                matcher, neighbours=replace(neighbours, samples=samples, landmarks=arcs)
            )
            members.append(scan.id)
            angles += [pose.angle] if neighbours.upright(pose) else []
        if len(members) == parameters.neighbours:
            break
    # Turn them to their average way up, which new subjects are likeliest to share.
    samples = matcher.neighbours.samples * np.exp(1j * np.mean(angles))
    neighbours = replace(matcher.neighbours, samples=samples)
    return first.id, _survey(neighbours, scans, outlines, members)[0]


def _survey(
    neighbours: Neighbours, scans: Sequence[Scan], outlines: dict[str, Outline], members: list[str]
) -> tuple[ContourMatcher, float]:
    """A matcher whose frame and sides are judged from shapes alone; and a limit for the misfit."""
    limits, sides = neighbours.parameters.decisions, []
    options: list[list[PoseCandidate]] = []
    for scan in scans:
        # No neighbour is compared with itself.
        if (others := np.not_equal(members, scan.id)).any():
            options.append(neighbours[others].candidates(outlines[scan.id]))
            sides.append(side_in_plane(outlines[scan.id], scan.side))
    neighbours = replace(neighbours, frame_cost=_frame_cost(options, neighbours))
    gains = [neighbours.mirror_gain(candidates) for candidates in options]
    rule = SideRule.learn(gains, sides, limits)
    if len(members) == 1 and len(scans) <= neighbours.parameters.neighbours:
        # One outline cannot tell its own asymmetry from the structure's.
        rule = replace(rule, needed_gain=limits.decisive)
    own = side_in_plane(outlines[members[0]], scans[0].side)
    rule = replace(rule, template_side=(own if len(members) == 1 else None) or rule.template_side)
    misfits = [min(candidates, key=lambda each: each.cost).misfit for candidates in options]
    limit = misfit_limit(misfits, floor=limits.good_misfit, ceiling=limits.bad_misfit)
    return ContourMatcher(neighbours, rule), limit


def _frame_cost(options: Sequence[Sequence[PoseCandidate]], neighbours: Neighbours) -> float:
    """0 unless most subjects fit well upright. Then the less that shape says so, the more it is."""
    least, most = neighbours.parameters.frame_costs
    if not options:
        return (least + most) / 2
    turned, upright = (
        [
            min((x.cost for x in own if neighbours.upright(x.pose) == up), default=9)
            for own in options
        ]
        for up in (False, True)
    )
    margins = np.subtract(turned, upright)
    shared = np.mean(margins > -neighbours.parameters.decisions.clear) > 0.75
    return float(np.clip(most - np.median(margins), least, most)) if shared else 0.0


def _rigid_distances(outlines: Sequence[Outline], closed: bool) -> Array:
    """The Procrustes distances by arc length, from the best start point and direction."""
    spectra = np.fft.fft([outline.samples for outline in outlines])
    others = spectra if closed else np.fft.fft([each.reversed().samples for each in outlines])
    overlaps = np.abs(np.fft.ifft(spectra[:, None].conj() * np.stack([spectra, others])[:, None]))
    best = overlaps[..., : SAMPLES if closed else 1].max(axis=(0, 3)) / SAMPLES
    return np.sqrt(np.abs(2 - 2 * best))
