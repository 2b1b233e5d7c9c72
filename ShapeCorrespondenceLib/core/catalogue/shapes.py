"""Issues of one mesh, outline or mask by itself."""

from ...wording import counted
from .message import check, failed, note

_REPAIRS = {
    "nan_vertices": ("NaN vertex", "NaN vertices"),
    "empty_faces": ("zero-area face",),
    "duplicate_faces": ("duplicate face",),
    "third_faces": ("third face on an edge", "third faces on edges"),
    "reversed_faces": ("face wound against the rest", "faces wound against the rest"),
    "pinched_edges": ("pinched edge",),
    "specks": ("loose speck",),
}


def _repairs(**counts: int) -> str:
    listed = (counted(counts[name], *nouns) for name, nouns in _REPAIRS.items() if name in counts)
    return f"Repaired {', '.join(listed)}."


MESSAGES = {
    "mesh_repaired": note(_repairs),
    "mesh_turned": note("Its triangles were wound inward, and were turned."),
    "mesh_parts": check(
        "The mesh has separate parts of like size, and all are kept. Remove those that do not "
        "belong."
    ),
    "mesh_without_faces": failed("The model has no faces. Give a surface, or a single line."),
    "mesh_without_triangles": failed(
        "The mesh has no valid triangles. Give rows of three indices into its points."
    ),
    "mesh_without_area": failed("No face of the mesh has any area. Export it again."),
    "outline_points_dropped": note("Dropped {count:#point} without coordinates."),
    "outline_not_planar": check(
        "The curve does not lie in one plane, as a contour must. Draw it on one slice."
    ),
    "outline_zigzags": check(
        "The outline zigzags, so its points are probably sorted. List them in traced order."
    ),
    "outline_too_short": failed("The outline has fewer than three points. Trace it again."),
    "outline_on_one_line": failed("The outline's points lie on one line. Trace it again."),
    "outline_without_length": failed("The outline has no length. Draw it again."),
    "mask_strays_dropped": note("Dropped {count:#stray part}, {share:share} of the mask."),
    "mask_cavities_filled": note(
        "Filled {count:#inner cavity|inner cavities}, {share:share} of the shape."
    ),
    "mask_much_dropped": check(
        "Dropped {count:#stray part}, {share:share} of the mask. That much may be anatomy: join "
        "the parts that belong."
    ),
    "mask_parts": check(
        "The mask has {count} separate parts of like size, the second {ratio:.0%} of the first; "
        "all are kept. Join them, or erase or relabel those that do not belong."
    ),
    "mask_parts_not_outlined": check(
        "The mask has {count} separate parts of like size, the second {ratio:.0%} of the first; "
        "only the largest is outlined. Join them, or erase or relabel those that do not belong."
    ),
    "mask_cut": check(
        "The mask is cut by the edge of its image. It was closed there, but the cut is not "
        "anatomy. Segment a larger image, or bound every subject with a cutting plane."
    ),
    "mask_too_small": failed(
        "Its {count:#labelled voxel} cannot make a shape. Check the segmentation."
    ),
}
