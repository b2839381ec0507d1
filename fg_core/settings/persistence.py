"""Settings of the search for still objects."""

from fg_core.settings.base import Section, setting


class PersistenceSettings(Section):
    """The persistence map, its partition tree and still objects."""

    min_age_s: float = setting(
        3.0, "A thing is still once it has been seen in one place this long.", ge=0.5, le=3600
    )
    old_after_s: float = setting(
        86400.0,
        "A thing becomes old background at this age. It is also the record's time constant.",
        ge=5,
        le=1e8,
    )
    min_area: float = setting(
        0.0004, "The smallest still object, as a share of the image.", gt=0, le=0.25
    )
    colour_tolerance: float = setting(
        8.0, "Regions whose mean colours are closer are one leaf of the tree.", ge=0, le=100
    )
    count_hidden: bool = setting(
        True, "The map counts time behind passers-by too. Off, it is the thesis's time seen."
    )
