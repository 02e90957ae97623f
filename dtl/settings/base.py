"""What all groups of settings share."""

from pydantic import BaseModel, ConfigDict


class Group(BaseModel):
    """Settings that cannot change once validated, and that admit no unknown key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
