"""What an application needs, beyond the public names, to keep a study in objects of its own.

A host, such as the Slicer extension, writes its objects as a study, runs `shapecorr` on that in a
child process, and keeps the results folder. These names change together with the extension.

`files` reads a subject as a run would, `rows` keeps the study's table, and `folders` moves results
about. The other names are rules and choices that a host must share with the library.
"""

from ..core.sample import person_column
from ..geometry.flatten import plane_axes
from ..geometry.landmarks import UNSURE
from ..geometry.polydata import from_polydata, to_polydata
from ..io.delimited import number
from ..io.images import with_data_file
from ..io.marks import Marks, describe_point, parse_description
from ..io.meshes import read_vtp
from ..io.names import file_stem, name_key, subject_id
from ..samples.catalogue import generate as generate_sample
from ..settings import (
    ALIGNMENTS,
    DEFAULT_POINTS,
    METHODS,
    OPTIMISERS,
    POINT_RANGE,
    SPACES,
    UPDATES,
)
from ..stats.description import LEVEL, is_diffuse
from ..stats.design.covariates import read_column, sorted_levels
from ..stats.design.plan import SIZE
from ..study.analysis.group_test import stored_tests
from ..study.analysis.stored_test import StoredTest
from ..study.current import Inputs, first_change
from ..study.reading.affixes import pair_by_affix
from ..study.reading.cohort import input_hash
from ..study.reading.columns import OPTIONS
from ..study.reading.pairing import ROLES
from ..study.store.files import PRIVACY_NOTICE
from ..study.study import Entry
from ..work.archive import fingerprint
from ..work.atomic import move
from ..work.versions import check_stamp, stamp
from .files import (
    diagonal,
    read_placed,
    read_segment,
    read_subject,
    stated_unit,
    without_extension,
    write_settings,
)
from .folders import RunFolder
from .rows import (
    as_cells,
    cells_of,
    lists_shapes,
    match_labels,
    options_of,
    read_covariates,
    tidy_cell,
    write_rows,
)
