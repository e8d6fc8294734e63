"""One call of a model, through pydantic-ai. Importing this takes a second or two."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    BinaryContent,
    InstructionPart,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings as Tuning
from pydantic_ai.tools import ToolDefinition

from automations import Context, PermanentError, TemporaryError, values
from automations.conf import config
from automations.errors import Invalid
from automations.nodes.ai.attachments import Attachment, Attachments
from automations.nodes.ai.conversation import ANSWER, Question, Reply, ToolCall, Turn
from automations.nodes.ai.provider import Provider
from automations.nodes.ai.schemas import mismatch
from automations.nodes.ai.sdks import Transport, connect
from automations.nodes.ai.settings import COMPATIBLE, ModelSettings, Usage
from automations.values import Json

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


def ask(ctx: Context, settings: ModelSettings, question: Question) -> Reply:
    transport = Transport(Provider(ctx, settings))
    messages = _messages(question, Attachments(ctx))
    # In a thread, as the caller's may have an event loop already: a browser's has.
    with ThreadPoolExecutor(1) as thread:
        response = thread.submit(asyncio.run, _request(transport, settings, question, messages)).result()
    usage = Usage(input_tokens=response.usage.input_tokens, output_tokens=response.usage.output_tokens, requests=1)
    ctx.log(f"{settings.model} read {usage.input_tokens:,} tokens and wrote {usage.output_tokens:,}.")
    _check_ending(response, settings)
    calls = [part for part in response.tool_calls if not (question.schema and part.tool_name == ANSWER)]
    if not calls:
        return Reply(usage, value=_object(response, question.schema) if question.schema else _text(response))
    if not question.tools:
        raise TemporaryError("The model called a tool, though it has none.")
    # An answer given beside the calls is dropped: it came before their results.
    response.parts = [part for part in response.parts if not isinstance(part, ToolCallPart) or part in calls]
    said = ModelMessagesTypeAdapter.dump_python([response], mode="json")
    asked = [ToolCall(id=part.tool_call_id, tool=part.tool_name, input=_arguments(part)) for part in calls]
    return Reply(usage, turn=Turn(said=said, calls=asked))


async def _request(
    transport: Transport, settings: ModelSettings, question: Question, messages: list[ModelMessage]
) -> ModelResponse:
    tuning = Tuning(max_tokens=settings.max_tokens, timeout=settings.timeout_seconds)
    if settings.temperature is not None:
        tuning["temperature"] = settings.temperature
    parameters = _parameters(settings, question)
    async with httpx2.AsyncClient(transport=transport, trust_env=False, timeout=settings.timeout_seconds) as client:
        model = connect(settings, transport.provider.base, client)
        try:
            return await model_request(model, messages, model_settings=tuning, model_request_parameters=parameters)
        except Exception as error:
            raise transport.failure or _explained(error, transport) from None


def _explained(error: Exception, transport: Transport) -> Exception:
    if isinstance(error, exceptions.ContentFilterError):
        return PermanentError(f"The model refused to answer: {error.message}")
    if transport.response is None:
        return PermanentError(f"The request cannot be put to this model: {error}")
    # The SDKs trust what they are sent, so a malformed answer can raise anything.
    return TemporaryError(f"The provider's answer is not of the expected form. {transport.response.failure()}")


def _messages(question: Question, files: Attachments) -> list[ModelMessage]:
    attached = _parts(files.new_in(question.system, question.prompt)) if question.opens_files else []
    prompt = UserPromptPart([question.prompt, *attached] if attached else question.prompt)
    messages: list[ModelMessage] = [ModelRequest([prompt])]
    for turn in question.turns:
        messages += ModelMessagesTypeAdapter.validate_json(values.encode(turn.said))
        messages.append(ModelRequest([_result(call, files) for call in turn.calls]))
    return messages


def _result(call: ToolCall, files: Attachments) -> ToolReturnPart:
    content = {"output": call.output} if call.error is None else {"error": call.error}
    attached = _parts(files.new_in(values.encode(call.output)))
    return ToolReturnPart(call.tool, [content, *attached] if attached else content, tool_call_id=call.id)


def _parts(attachments: list[Attachment]) -> list[str | BinaryContent]:
    """The references stay where they stand, so that the model can tell the files apart and hand one to a tool."""
    parts: list[str | BinaryContent] = []
    for each in attachments:
        label = f"The content of the file {values.encode(each.file.name)} ({each.file.file}):"
        if isinstance(each.content, str):
            parts.append(f"{label}\n{each.content}")
        else:
            parts += [label, BinaryContent(each.content, media_type=each.media_type, identifier=str(each.file.file))]
    return parts


def _parameters(settings: ModelSettings, question: Question) -> ModelRequestParameters:
    parameters = ModelRequestParameters(
        instruction_parts=[InstructionPart(question.system)] if question.system else [],
        function_tools=[
            ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.input_schema)
            for tool in question.tools
        ],
    )
    if schema := question.schema:
        description = "Give the final answer."
        parameters.output_object = OutputObjectDefinition(schema, name=ANSWER)
        parameters.output_tools = [
            ToolDefinition(name=ANSWER, description=description, parameters_json_schema=schema, kind="output")
        ]
        parameters.output_mode = settings.json_mode
        if settings.json_mode == "auto" and settings.provider == COMPATIBLE:
            # A local server holds the model to the schema token by token, which leaves it no way to call a tool.
            parameters.output_mode = "tool" if question.tools else "native"
        parameters.allow_text_output = parameters.output_mode != "tool"
    return parameters


def _check_ending(response: ModelResponse, settings: ModelSettings) -> None:
    if response.finish_reason == "content_filter":
        reason = (response.provider_details or {}).get("refusal")
        raise PermanentError(f"The model refused to answer: {reason}" if reason else "The model refused to answer.")
    if response.finish_reason == "length":
        limit = f"max_tokens ({settings.max_tokens:,}) or at the end of the model's context"
        raise PermanentError(f"The answer was cut off at {limit}.")
    if response.finish_reason == "error" or response.state != "complete":
        raise TemporaryError("The provider broke off the answer.")


def _text(response: ModelResponse) -> str:
    if not (text := (response.text or "").strip()):
        raise TemporaryError("The model's answer is empty.")
    return text


def _object(response: ModelResponse, schema: Json) -> Json:
    text = response.tool_calls[0].args_as_json_str() if response.tool_calls else _text(response)
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    try:
        value = values.parse(text, config(), "the model's answer")
    except Invalid as error:
        raise TemporaryError(str(error)) from None
    if problem := mismatch(schema, value):
        raise TemporaryError(f"The model's answer does not fit the schema: {problem}.")
    return value


def _arguments(part: ToolCallPart) -> Json:
    if not isinstance(part.args, str):
        return part.args or {}
    try:
        return values.parse(part.args or "{}", config(), "the arguments")
    except Invalid:
        return part.args  # text fits no tool's schema, and the model is told so
