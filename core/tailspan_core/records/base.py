"""The base of every record."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

# To the nanosecond, so that parts still add up to their whole.
Ms = Annotated[float, AfterValidator(lambda value: round(value, 6))]


class Record(BaseModel):
    """Unknown fields are ignored, so that an older client reads a newer server."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True, defer_build=True)
