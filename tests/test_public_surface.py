"""What users build on is listed in public_surface.txt, so that it changes only on purpose."""

import inspect
import os
from contextlib import closing
from pathlib import Path

from msgspec import inspect as shapes

import leakline
from leakline.config import schema
from leakline.config.settings import Settings
from leakline.pipeline.monitor import Monitor
from leakline.rules.loading import load_rules
from leakline.server.access import Access
from leakline.server.address import resolve
from leakline.server.decoding import Decoder
from leakline.server.receiver import Receiver
from leakline.server.routes import application
from tests.cli.commands import commands, flags

LISTING = Path(__file__).with_name("public_surface.txt")
UPDATE = f"LEAKLINE_TEST_UPDATE=1 pytest tests/{Path(__file__).name}"


def signature(function):
    """Without annotations, whose spelling depends on the version of Python."""
    whole = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values()]
    return inspect.Signature([each for each in bare if each.name != "self"])


def python_names():
    for name in leakline.__all__:
        value = getattr(leakline, name)
        if inspect.isfunction(value):
            yield f"{name}{signature(value)}"
        elif inspect.isclass(value):
            yield from class_names(name, value)
        else:
            yield name


def class_names(name, cls):
    yield f"{name}{signature(cls.__init__)}" if inspect.isfunction(cls.__init__) else name
    for attribute in vars(cls):
        if not attribute.startswith("_") or attribute in ("__enter__", "__exit__"):
            member = getattr(cls, attribute)
            yield f"{name}.{attribute}{signature(member) if callable(member) else ''}"


def command_lines():
    for name, command in commands().items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield " ".join([name, *map(usage, arguments)])
        yield from (f"{name} {flag}" for flag in flags(command))


def usage(argument):
    word = argument.name.upper() + "..." * (argument.nargs < 0)
    return word if argument.required else f"[{word}]"


def routes():
    settings, rules = Settings(), load_rules([])
    with closing(Monitor(settings, rules)) as monitor:
        access = Access(resolve("127.0.0.1", 0), None)
        app = application(monitor, Receiver(monitor, settings, Decoder(settings, rules)), access)
    public = [route for route in app.routes if not route.path.startswith("/api/page/")]
    return [f"{method} {route.path}" for route in public for method in route.methods - {"HEAD"}]


def json_fields(shape, seen):
    """Each record's fields with their types, and each value of a field that has a fixed few."""
    if shape.cls in seen:
        return
    seen.add(shape.cls)
    for field in shape.fields:
        name = f"{shape.cls.__name__}.{field.encode_name}"
        yield f"{name}: {json_type(field.type)}"
        for inner in nested(field.type):
            if isinstance(inner, shapes.StructType):
                yield from json_fields(inner, seen)
            elif isinstance(inner, shapes.LiteralType):
                yield from (f"{name} = {value}" for value in inner.values)


def parts(shape):
    held = [getattr(shape, name) for name in ("item_type", "value_type") if hasattr(shape, name)]
    return [*getattr(shape, "types", ()), *held]


def nested(shape):
    return [shape, *(inner for part in parts(shape) for inner in nested(part))]


def json_type(shape):
    inside = " | ".join(map(json_type, parts(shape)))
    match shape:
        case shapes.StructType():
            return shape.cls.__name__
        case shapes.UnionType():
            return inside
        case shapes.DictType():
            return f"{{{inside}}}"
    return f"[{inside}]" if inside else type(shape).__name__.removesuffix("Type").lower()


def surface():
    areas = {
        "python": python_names(),
        "command": command_lines(),
        "setting": schema.TYPES,
        "route": routes(),
        "json": json_fields(shapes.type_info(leakline.Report), set()),
    }
    return [f"{area:8}{entry}" for area, entries in areas.items() for entry in sorted(entries)]


def test_the_listing_is_the_surface():
    present = surface()
    if os.environ.get("LEAKLINE_TEST_UPDATE"):
        LISTING.write_text("".join(f"{entry}\n" for entry in present), "utf-8")
    listed = LISTING.read_text("utf-8").splitlines()
    gone = [f"- {entry}" for entry in listed if entry not in present]
    new = [f"+ {entry}" for entry in present if entry not in listed]
    advice = (
        "A line with - was removed or changed, which may break users. A line with + is not listed."
        f" If that is meant, run `{UPDATE}` and commit {LISTING.name}."
    )
    assert not gone + new, "\n".join([advice, *gone, *new])
