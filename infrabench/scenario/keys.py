"""The keys that a fault or a device adds to scenario.yaml: a pydantic model, and its JSON Schema."""

import functools
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, WithJsonSchema
from pydantic.json_schema import GenerateJsonSchema

from infrabench import plugins
from infrabench.core.errors import HostError
from infrabench.scenario.document import Document, Place


def matching(pattern: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "pattern": pattern})


def one_of(choices: Iterable[str]) -> WithJsonSchema:
    return WithJsonSchema({"enum": list(choices)})


# Only the schema has these limits. With a limit, pydantic refuses text that is not UTF-8, such as a script.
Text = Annotated[str, WithJsonSchema({"type": "string", "minLength": 1})]
AbsolutePath = Annotated[str, matching("^/")]


class Keys(BaseModel):
    """Each field is one key. Editors and `fault list` show the subclass's docstring."""

    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)

    @classmethod
    def parse(cls, document: Document, place: Place, values: Mapping[str, Any]) -> Self:
        """Run the model's validators on `values`, which are at `place` and conform to the schema."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            raise document.error((*place, *first["loc"]), problem) from None


_Keys = TypeVar("_Keys", bound=Keys)


def plugin(group: plugins.Group, name: str, base: type[_Keys]) -> type[_Keys]:
    found = plugins.load(group, name)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise HostError(f"the plugin {name!r} in infrabench.{group} has the wrong type; see docs/plugins.md")
    return found


@functools.cache
def schema_of(model: type[Keys]) -> dict[str, Any]:
    """The schema has no `$ref`, so it can be placed anywhere in another schema."""
    schema = model.model_json_schema(schema_generator=_Generator)
    definitions = schema.pop("$defs", {})

    def inline(part: Any) -> Any:
        if not isinstance(part, dict):
            return [inline(item) for item in part] if isinstance(part, list) else part
        target = definitions[part["$ref"].rpartition("/")[2]] if "$ref" in part else {}
        return {key: inline(value) for key, value in (target | part).items() if key != "$ref"}

    return {key: value for key, value in inline(schema).items() if key != "title"}


class _Generator(GenerateJsonSchema):
    """In scenario.yaml, an optional key is left out. It is never null."""

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        generated = super().default_schema(schema)
        return {key: value for key, value in generated.items() if (key, value) != ("default", None)}

    def literal_schema(self, schema: Any) -> dict[str, Any]:
        return {"enum": list(schema["expected"])}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
