"""The request of `merge`, for both clients."""

import uuid
from collections.abc import Iterable

from prequent_client.errors import InvalidArgumentError
from prequent_client.operations import Operation, resource
from prequent_client.v1.shards_pb2 import MergeModelsRequest


def merge_models(name: str, shards: Iterable[str]) -> Operation[None]:
    names = list(shards) if isinstance(shards, Iterable) else [shards]
    if isinstance(shards, str) or not all(isinstance(own, str) for own in names):
        raise InvalidArgumentError(f"shards must be a list of models' names, not {shards!r}")
    request = MergeModelsRequest(
        model_id=name, request_id=uuid.uuid4().hex, shards=map(resource, names)
    )
    yield "MergeModels", request
