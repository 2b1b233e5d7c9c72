"""Small studies of landmarks alone, with known answers."""

import numpy as np
from scipy.stats import special_ortho_group

_ANGLES = np.linspace(0.3, 2.8, 6)
MEAN = 10 * np.vstack(
    [
        [[2, 0, 0], [-2, 0, 0.5], [0, -1, -1], [1, -0.6, 1], [-1, -0.5, -0.4]],
        np.column_stack([1.6 * np.cos(_ANGLES), np.sin(_ANGLES), _ANGLES / 4]),
    ]
)
SLIDERS = "before,slide,after\n" + "".join(f"{n - 1},{n},{n + 1}\n" for n in range(7, 11))


def configurations(count=12, axes=2, seed=0, shift=(0, 0, 0)):
    """Noisy copies of `MEAN` in any pose. Every other one has its third landmark shifted."""
    random = np.random.default_rng(seed)
    points = MEAN + random.normal(0, 0.3, (count, *MEAN.shape))
    points[1::2, 2] += shift
    turns = special_ortho_group(axes, seed=seed).rvs(count)
    return points[..., :axes] @ turns + random.normal(0, 50, (count, 1, axes))


def ids_of(points):
    return [f"s{row:02}" for row in range(len(points))]


def tps_text(points, extra=""):
    blocks = (
        f"LM{'3' * (np.shape(own)[1] == 3)}={len(own)}\n"
        + "".join(" ".join(map(repr, row)) + "\n" for row in own.tolist()).replace("nan", "NA")
        + f"ID={id}\n{extra}"
        for id, own in zip(ids_of(points), points, strict=True)
    )
    return "".join(blocks)


def tps_study(folder, points, extra="", sliders=None, **columns):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "landmarks.tps").write_text(tps_text(points, extra))
    columns = {"id": ids_of(points), "group": ["a", "b"] * len(points), **columns}
    rows = [list(columns), *zip(*columns.values(), strict=False)]
    (folder / "subjects.csv").write_text("".join(",".join(map(str, x)) + "\n" for x in rows))
    if sliders:
        (folder / "sliders.csv").write_text(sliders)
    return folder
