"""Run the function that serves a tool, and hold it to the tool's contract."""

import inspect
import math
from collections.abc import Callable
from typing import Any, get_type_hints

from pydantic import BaseModel, ValidationError

from troth.contract.documents.explain import schema_problems
from troth.contract.documents.values import JsonObject, is_plain, normalized
from troth.contract.format.guarantees import refusals
from troth.contract.format.manifest import FORBIDDEN, Contract, Tool
from troth.server.codec import NotStorable, strict_json
from troth.server.failures import Mistake, NotYet, Refusal, SetupError
from troth.server.handlers.call import PRECHECK, Call, Outside
from troth.server.handlers.server import Outcome

_NOT_PLAIN = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)


class Handler:
    """A function `(request, call) -> result`. `request` is the model that it is annotated with, or else a dict."""

    def __init__(self, contract: Contract, tool: Tool, function: Callable[[Any, Call], object]) -> None:
        code = getattr(inspect.unwrap(function), "__code__", function.__code__)
        self._contract, self._tool, self._function = contract, tool, function
        self._at = f"{code.co_filename}:{code.co_firstlineno}"
        parameters = list(inspect.signature(function).parameters)
        if len(parameters) != 2 or any(is_kind(function) for is_kind in _NOT_PLAIN):
            raise SetupError(
                f"{self._at}: the handler {function.__name__} must be a plain function of (request, call), "
                "without async or yield."
            )
        try:
            wanted = get_type_hints(function).get(parameters[0])
        except Exception as error:
            message = f"{self._at}: the annotations of the handler {function.__name__} are broken: {error}."
            raise SetupError(message) from None
        self._model = wanted if inspect.isclass(wanted) and issubclass(wanted, BaseModel) else None

    def __call__(self, call: Call) -> JsonObject | Outside:
        self.precheck(call)
        result = self._holding_to_its_codes(lambda: self._function(self._request(call), call))
        if not isinstance(result, Outside):
            return self.as_object(result)
        if self._tool.effect == "wait":
            raise Mistake("a wait cannot give an Outside", self._at)
        return result

    def precheck(self, call: Call) -> None:
        if check := getattr(self._function, PRECHECK, None):
            self._holding_to_its_codes(lambda: check(self._request(call), call))

    def act(self, outside: Outside) -> JsonObject:
        return self.as_object(self._holding_to_its_codes(outside.act))

    def as_object(self, result: object) -> JsonObject:
        if isinstance(result, BaseModel):
            return result.model_dump(mode="json", by_alias=True)
        if inspect.iscoroutine(result):
            result.close()
            raise Mistake("it gave a coroutine; a handler is a plain function, without async", self._at)
        if not isinstance(result, dict | None):
            raise Mistake(f"its result is of the type {type(result).__name__}, not a model or a dict", self._at)
        return result or {}

    def checked(self, result: JsonObject, what: str = "result") -> Outcome:
        """Before anything is saved."""
        try:
            # Encoding turns NaN into null, so only a result with a null needs the slower look.
            if b"null" in (outcome := Outcome(result)).json and not is_plain(result):
                strict_json(result)
            problem = None if self._tool.output.accepts(result) else next(schema_problems(self._tool.output, result))
        except NotStorable as error:
            raise Mistake(f"its {what} {error}", self._at) from None
        except (TypeError, ValueError, RecursionError):
            raise Mistake(f"its {what} is not JSON", self._at) from None
        if problem:
            raise Mistake(f"its {what} breaks the output schema: {problem}", self._at)
        return outcome

    def _request(self, call: Call) -> BaseModel | JsonObject:
        return as_model(self._model, call.arguments) if self._model else call.arguments

    def _holding_to_its_codes(self, work: Callable[[], object]) -> object:
        try:
            return work()
        except Refusal as refusal:
            errors = self._contract.errors
            known = {*errors.codes, *refusals(self._contract, self._tool), FORBIDDEN}
            # A contract that does not say where its codes are promises none.
            if isinstance(refusal.code, str) and (refusal.code in known or not errors.has_codes):
                raise
            problem = "it refused with a code that the contract lacks; add it to errors.codes and to the tool's errors"
            raise Mistake(problem).with_traceback(refusal.__traceback__) from None
        except NotYet as error:
            if self._tool.effect == "wait":
                raise
            problem = "it raised NotYet, which only a tool with the effect wait may"
            raise Mistake(problem).with_traceback(error.__traceback__) from None


def as_model(model: type[BaseModel], arguments: JsonObject) -> BaseModel:
    try:
        return model.model_validate(arguments)
    except ValidationError:
        # To JSON Schema 1e30 is an integer, but it is kept as it was spelled, and to a model that is a float.
        return model.model_validate(normalized(arguments, largest=math.inf))
