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
    "outline_crosses_itself": check(
        "Its path jumps across itself, so the file probably holds landmarks, not an outline. Give "
        "the points of an outline in traced order, and put landmarks in a file of their own."
    ),
    "outline_too_short": failed("The outline has fewer than three points. Trace it again."),
    "outline_on_one_line": failed("The outline's points lie on one line. Trace it again."),
    "outline_without_length": failed("The outline has no length. Draw it again."),
    "mask_strays_dropped": note("Dropped {count:#stray part}, {share:share} of the mask."),
    "mask_cavities_filled": note(
        "Filled {count:#inner cavity|inner cavities}, {share:share} of the shape."
    ),
    "mask_tunnels_closed": note("Closed {count:#tunnel} no more than two voxels wide."),
    "mask_inner_walls": note("It is hollow, and has {count:#inner wall} besides the outer one."),
    "mask_parts_usual": note("The mask has {count} separate parts, as most subjects' do."),
    "mask_not_hollow": check(
        "Most subjects are hollow, but this mask encloses no cavity. Check whether its cavity was "
        "labelled too, or its wall has a gap."
    ),
    "mask_ring_not_outlined": check(
        "The mask has holes, the largest {share:.0%} of it, and only its outer wall is outlined. "
        "Accept the subject to model that wall, or label each hole and make it a structure."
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
    "grey_image": failed("It is a grey image, not a label image. Segment it first."),
    "photograph": failed(
        "It is a photograph or a coloured picture, with no specimen that stands out from a plain "
        "ground. Threshold or segment it first. To analyse only the landmarks on it, give their "
        "file as the study."
    ),
    "labels_interpolated": failed(
        "It holds several labels with fractions between them, so it was probably resampled as a "
        "grey image is. Resample the original labels by nearest neighbour."
    ),
    "curves_apart": failed(
        "The specimen has {count} curves, which do not join up into one outline. Choose one, or "
        "some that meet, by numbers such as 1,2 under 'segment'."
    ),
    "mask_too_small": failed(
        "Its {count:#labelled voxel} cannot make a shape. Check the segmentation."
    ),
}
