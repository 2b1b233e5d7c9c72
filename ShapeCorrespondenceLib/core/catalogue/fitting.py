"""Issues that arise when a subject is matched to the examples or the template."""

from .message import check, failed, note

MESSAGES = {
    "reflected": note(
        "It is a mirror image, and was reflected for the analysis. Its own results stay in its "
        "own coordinates."
    ),
    "nearly_symmetric": note(
        "Its mirror image fits a little better, but the shape is so nearly symmetric that it was "
        "not reflected. If it is of the other side, say so in the column 'side'."
    ),
    "side_in_doubt": check(
        "Its mirror image fits an example better, but not decisively, so its side is in doubt. "
        "Give it in the column 'side', or place four landmarks that lie far apart."
    ),
    "wrong_side": check("It fits the other side far better than the declared one. Check its side."),
    "pose_in_doubt": check(
        "Two quite different poses fit it equally well, so its landmarks may be the wrong way "
        "round. Look at them, and place three that lie far apart."
    ),
    "template_pose_in_doubt": check(
        "Two quite different poses fit it equally well, so its points may be the wrong way round. "
        "Place three landmarks that lie far apart on it and on the template."
    ),
    "examples_misfit": check(
        "No example fits: the misfit is {misfit:.2g}, and the limit is {limit:.2g}. This may be "
        "another structure, or the wrong pose or side. Check the file and its side, or place four "
        "or more landmarks on it."
    ),
    "examples_barely_present": check(
        "No example fits: only {share:.0%} of their surface has a counterpart here. This may be "
        "another structure, or the wrong pose or side. Check the file and its side, or place four "
        "or more landmarks on it."
    ),
    "cut_unlike_examples": check(
        "It ends in a flat face that the examples lack, as if it had been cut off and closed, and "
        "landmarks near that face may be squashed onto it. Delete the face so that the edge is "
        "open, or leave it out."
    ),
    "landmarks_estimated": note(
        "The surface is missing at {names}, so those landmarks are estimates."
    ),
    "template_misfit": check(
        "The template does not fit: the misfit is {misfit:.2g}, and the limit for this cohort is "
        "{limit:.2g}. This may be another structure, or the wrong pose or side. Check the file "
        "and its side, or place four or more landmarks on it."
    ),
    "template_barely_present": check(
        "Only {share:.0%} of the template has a counterpart here, which is too little for a sure "
        "fit. Check that this is the right structure, or leave it out."
    ),
    "cut_unlike_template": check(
        "It ends in a flat face that the template lacks, as if it had been cut off and closed, "
        "and the fit is squashed onto that face. Delete the face so that the edge is open, bound "
        "every subject with a cutting plane, or leave it out."
    ),
    "mesh_folds": check(
        "The fitted mesh folds over in {share:.1%} of its triangles. Check this subject's "
        "landmarks, and add some near the folds."
    ),
    "part_missing": note("About {share:.0%} is missing. Those points are estimates, not valid."),
    "outline_unlike": check(
        "The outline is unlike the others, so its match is in doubt. Check that it is the same "
        "structure, and whole."
    ),
    "outline_landmarks_swapped": check(
        "The landmarks '{first}' and '{second}' seem swapped. Check their names."
    ),
    "outline_landmarks_shuffled": check(
        "The landmarks come in another order along the outline than on the other subjects. Check "
        "their names."
    ),
    "no_image": note(
        "There is no image, so landmarks that were learned from appearance were found from shape "
        "alone. Add the image, or check them."
    ),
    "size_unlike_run": check(
        "It is {ratio:.4g} times the size of the run's cohort. Give its units in the units column "
        "of subjects.csv."
    ),
    "closure_differs": failed(
        "The outline is {own}, but the others are {usual}. Draw it again, or say in the column "
        "'closed' of subjects.csv which it is."
    ),
    "unexpected_error": failed(
        "{stage} failed unexpectedly ({kind}: {detail}). Look at this subject's files; if they "
        "are sound, report it as a fault."
    ),
}
