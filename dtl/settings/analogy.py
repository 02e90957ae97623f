"""How features are matched when there are no pairs."""

from pydantic import Field

from dtl.settings.base import Group


class AnalogySettings(Group):
    propagate: bool = Field(True, description="Propagate the translated rows' labels on the graphs.")
