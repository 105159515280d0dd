"""A URL's query, read into a model of its parameters."""

from typing import ClassVar, Self, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.requests import Request

from prequent.errors import InvalidInput, quoted


class Query(BaseModel):
    """A parameter that is a list may be repeated."""

    model_config = ConfigDict(extra="forbid")
    taker: ClassVar[str]
    """What an error calls the endpoint."""

    @classmethod
    def of(cls, request: Request) -> Self:
        given, fields = request.query_params, cls.model_fields
        lists = {n: given.getlist(n) for n in fields if get_origin(fields[n].annotation) is list}
        try:
            return cls.model_validate({**given, **lists})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise InvalidInput(
                f"the parameter {quoted(error['loc'][0])} is wrong: {error['msg']}; "
                f"{cls.taker} takes {', '.join(fields)}"
            ) from None
