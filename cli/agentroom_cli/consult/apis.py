"""Advisors behind Anthropic's and OpenAI's APIs, or any server that speaks one of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from agentroom_cli.consult.profiles import Advisor
from agentroom_cli.consult.runtime import NO_KEY, RETRIES, Failure, Question, check_stop_reason, key_of

_MOST_TOKENS = 16_000


# The SDKs do not check a reply's shape, so these do.
class _Block(Struct):
    text: str = ""


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None


class _Said(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Said
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


async def ask_anthropic(advisor: Advisor, question: Question) -> str:
    with _needing_the_extra():
        import anthropic

    key = key_of(advisor) or NO_KEY
    with _naming_the_cause(anthropic):
        with _hiding("ANTHROPIC_", advisor):
            client = anthropic.AsyncAnthropic(
                api_key=key,
                base_url=advisor.anthropic_url or None,
                max_retries=RETRIES,
                timeout=None,
                # A redirect would take the key along.
                http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
            )
        async with client:
            response = await client.messages.with_raw_response.create(
                model=advisor.model,
                max_tokens=_MOST_TOKENS,
                system=question.instructions,
                messages=[{"role": "user", "content": question.text}],
            )
            message = msgspec.json.decode(await response.http_response.aread(), type=_Message)
    check_stop_reason(message.stop_reason)
    return "".join(block.text for block in message.content)


async def ask_openai(advisor: Advisor, question: Question) -> str:
    """Through chat completions, the part of the API that compatible servers have."""
    with _needing_the_extra():
        import openai

    key = key_of(advisor) or NO_KEY
    with _naming_the_cause(openai):
        with _hiding("OPENAI_", advisor):
            client = openai.AsyncOpenAI(
                api_key=key,
                base_url=advisor.base_url or None,
                max_retries=RETRIES,
                timeout=None,
                http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
            )
        async with client:
            response = await client.chat.completions.with_raw_response.create(
                model=advisor.model,
                messages=[
                    {"role": "system", "content": question.instructions},
                    {"role": "user", "content": question.text},
                ],
            )
            choice = msgspec.json.decode(await response.http_response.aread(), type=_Completion).choices[0]
    if choice.message.refusal:
        raise Failure(f"it refused: {choice.message.refusal}")
    check_stop_reason(choice.finish_reason)
    return choice.message.content or ""


@contextmanager
def _hiding(prefix: str, advisor: Advisor) -> Iterator[None]:
    """A new client reads headers and account ids from the environment, which are for the vendor alone.

    The block must not await, or another advisor would miss them.
    """
    names = [name for name in os.environ if advisor.base_url and name.startswith(prefix)]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


@contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise Failure(
            f"the package {error.name} is not installed. Install agentroom again with its extra, `advisors`"
        ) from None


@contextmanager
def _naming_the_cause(sdk: ModuleType) -> Iterator[None]:
    try:
        yield
    except sdk.APIStatusError as error:
        response = error.response
        raise Failure(f"{response.status_code} {response.reason_phrase}: {response.text}") from None
    except sdk.APIConnectionError as error:
        raise Failure(f"{error.request.url} does not answer ({error.__cause__!r})") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Failure(f"its reply is malformed ({error})") from None
