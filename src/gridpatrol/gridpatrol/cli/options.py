"""Command-line options made from the settings classes that the nodes take their parameters from."""

from argparse import ArgumentParser, Namespace

from pydantic import BaseModel

from gridpatrol.resources import validate


def add_settings(parser: ArgumentParser, title: str, settings: type[BaseModel]) -> None:
    group = parser.add_argument_group(title)
    for name, field in settings.model_fields.items():
        default = "" if field.default is None else f" (default: {field.default})"
        group.add_argument("--" + name.replace("_", "-"), help=f"{field.description}{default}".replace("%", "%%"))


def read_settings[Model: BaseModel](args: Namespace, settings: type[Model]) -> Model:
    given = {name: value for name in settings.model_fields if (value := getattr(args, name)) is not None}
    return validate(settings, given, "options")
