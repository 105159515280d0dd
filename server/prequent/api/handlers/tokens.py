"""The calls on tokens."""

from google.protobuf import empty_pb2

from prequent.api.handlers.base import BaseHandlers
from prequent.service.alerts.messages import set_time
from prequent.service.tokens import caller_token
from prequent.store.tokens import Token
from prequent_client.v1 import tokens_pb2


class TokenHandlers(BaseHandlers):
    async def GetCaller(self, _: tokens_pb2.GetCallerRequest) -> tokens_pb2.Token:
        return _message(caller_token.get())

    async def CreateToken(self, request: tokens_pb2.CreateTokenRequest) -> tokens_pb2.Token:
        given = (request.token_id, request.role, request.prefix)
        return _message(*await self._service.tokens.create(*given))

    async def ListTokens(self, _: tokens_pb2.ListTokensRequest) -> tokens_pb2.ListTokensResponse:
        found = await self._service.tokens.listed()
        return tokens_pb2.ListTokensResponse(tokens=map(_message, found))

    async def RevokeToken(self, request: tokens_pb2.RevokeTokenRequest) -> empty_pb2.Empty:
        await self._service.tokens.revoke(request.token_id)
        return empty_pb2.Empty()


def _message(token: Token, secret: str = "") -> tokens_pb2.Token:
    message = tokens_pb2.Token(
        token_id=token.name, role=token.role, prefix=token.prefix, secret=secret
    )
    set_time(message.create_time, token.created_at)
    return message
