"""One call of the model, through the official SDK."""

import asyncio
import json
import time
from typing import TYPE_CHECKING, Any, NamedTuple

from troth.contract.documents.values import JsonObject, compact
from troth.server import Server
from troth.server.apps.assistant import usage
from troth.server.apps.assistant.provider import provider

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic, AsyncAnthropicBedrock

TIMEOUT_SECONDS = 120
"""Of each attempt. The SDK makes up to three, after a lost connection, a rate limit or a server's error."""

_MOST_TOKENS = 4096
_ADVICE = {
    400: "refused the request. If the chat is long, start a new one",
    401: "refused the credentials. Check them, and restart the server",
    403: "does not let these credentials use this model",
    404: "knows no such model. Check its name, and restart the server",
    413: "refused the request as too large. Start a new chat",
    429: "is limiting requests. Try again in a while",
}


class ModelFailed(Exception):
    """The message is for the owner."""


class Answer(NamedTuple):
    content: list[JsonObject]
    stop_reason: str | None


def tool_uses(content: list[JsonObject]) -> list[JsonObject]:
    return [each for each in content if each["type"] == "tool_use"]


async def ask_model(server: Server, purpose: str, request: JsonObject, tool_rounds: int = 0) -> Answer:
    """`request` holds arguments of the Messages API."""
    try:
        # Importing the SDK takes seconds, and loading the trust store is slow too.
        client = await asyncio.to_thread(_new_client)
    except Exception as error:
        raise ModelFailed(_explained(error)) from None
    call, started = usage.ModelCall(provider().model, purpose, tool_rounds), time.perf_counter()
    try:
        async with client:
            message = await client.messages.create(model=call.model, max_tokens=_MOST_TOKENS, **request)
        call.input_tokens, call.output_tokens = int(message.usage.input_tokens), int(message.usage.output_tokens)
        # Through bytes, which refuses half a surrogate pair: the store could not hold one.
        content = json.loads(compact([each.to_dict(exclude_none=True) for each in message.content]).encode())
        call.failed = False
    except Exception as error:
        # Not the SDK's own errors alone: AWS credentials fail in botocore, and a proxy may answer with anything.
        raise ModelFailed(_explained(error)) from None
    finally:
        call.duration_ms = round((time.perf_counter() - started) * 1000)
        await server.write(lambda data: usage.record(data, call))
    return Answer(content, message.stop_reason)


def _new_client() -> "AsyncAnthropic | AsyncAnthropicBedrock":
    import anthropic

    options: dict[str, Any] = {"timeout": anthropic.Timeout(TIMEOUT_SECONDS, connect=10), "open_telemetry": False}
    return anthropic.AsyncAnthropicBedrock(**options) if provider().is_bedrock else anthropic.AsyncAnthropic(**options)


def _explained(error: Exception) -> str:
    import anthropic

    if isinstance(error, anthropic.APIStatusError):
        advice = _ADVICE.get(error.status_code, "failed. Try again in a while")
        return f"The model's provider {advice} (HTTP {error.status_code})."
    if isinstance(error, anthropic.APITimeoutError):
        return "The model did not answer in time. Try again."
    if isinstance(error, anthropic.APIConnectionError):
        return "The model's provider cannot be reached. Check the network, and try again."
    return f"The model could not be asked ({type(error).__name__}). Check its address and the credentials."
