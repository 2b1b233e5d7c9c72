"""What the sample studies are called in the panels."""

from ..translation import _


def sampleChoices(*names: str) -> dict[str, str]:
    """Titles by the names of the library's samples. A panel's button runs the first."""
    titles = {
        "texture": _("Outlines over images"),
        "peaks": _("Outlines with peaks"),
        "bumps": _("Outlines with a sliding bump"),
        "organ": _("Organs of two groups"),
        "joint": _("A joint of two bones"),
        "tubes": _("Tubes with a region of interest"),
    }
    return {name: titles[name] for name in names}
