"""How a file is read. Each setting can be given for both domains or for one."""

from pydantic import Field

from dtl.settings.base import Group


class TableSettings(Group):
    id_column: str = Field("id", description="The column that names each row.")
    label_column: str = Field("label", description="The column that holds the class.")
    text_column: str = Field("text", description="The column that holds raw text.")
