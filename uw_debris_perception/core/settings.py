"""The base class of all settings. ROS parameters, command-line options, `config/` and the reference derive from it."""

from collections.abc import Iterator
from typing import Any, Final, NamedTuple, Self

from annotated_types import Ge, Le
from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator

from uw_debris_perception.core.errors import InputError

# As in `Annotated[float, LIVE]`: a running node applies a change to this field. It reads the others on configure.
LIVE: Final = "live"


class SettingDefinition(NamedTuple):
    """One field of a `Settings` class. `minimum` and `maximum` are inclusive, and None for an unbounded field."""

    name: str
    type: Any
    default: Any
    description: str
    minimum: float | None
    maximum: float | None
    is_live: bool


class Settings(BaseModel):
    """An immutable group of settings. Constructing one with an invalid value raises `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def get_definitions(cls) -> Iterator[SettingDefinition]:
        """Yield the definition of each field, in declaration order."""
        for name, field in cls.model_fields.items():
            minimum: Any = next((item.ge for item in field.metadata if isinstance(item, Ge)), None)
            maximum: Any = next((item.le for item in field.metadata if isinstance(item, Le)), None)
            description = field.description or ""
            is_live = LIVE in field.metadata
            yield SettingDefinition(name, field.annotation, field.default, description, minimum, maximum, is_live)

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with `changes` applied."""
        return type(self)(**self.model_dump(exclude_unset=True) | changes)

    @model_validator(mode="wrap")
    @classmethod
    def _convert_validation_error(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(values)
        except ValidationError as error:
            detail = error.errors()[0]
            name = ".".join(map(str, detail["loc"]))
            problem = detail["msg"].replace("Input should", "must")
            if detail["type"] == "extra_forbidden":
                raise InputError(f"{name} is not a setting. Choose from: {', '.join(cls.model_fields)}") from None
            if detail["type"] in ("greater_than_equal", "less_than_equal"):
                definition = next(each for each in cls.get_definitions() if each.name == name)
                problem = f"must be from {definition.minimum} to {definition.maximum}"
            raise InputError(f"{name} {problem}, not {detail['input']!r}") from None
