"""The call of uploads.proto."""

from functools import partial

from prequent.api.handlers.base import BaseHandlers
from prequent.service.alerts.messages import set_time
from prequent.store import uploads
from prequent_client.v1.uploads_pb2 import BadLine, ListUploadsRequest, ListUploadsResponse


class UploadHandlers(BaseHandlers):
    async def ListUploads(self, request: ListUploadsRequest) -> ListUploadsResponse:
        host, reply = await self._host(request.parent), ListUploadsResponse()
        for upload in await host.store.read(partial(uploads.latest, host.record.id)):
            message = reply.uploads.add(
                file_name=upload.file_name,
                rows=upload.rows_read,
                set_aside=upload.set_aside,
                bad_rows=[BadLine(**bad) for bad in upload.bad_rows],
            )
            set_time(message.create_time, upload.created_at)
        return reply
