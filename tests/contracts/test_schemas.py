import json
from pathlib import Path

import jsonschema

from rota import routines
from rota_contracts import schemas

CONTRACTS = Path(__file__).parents[2] / "contracts"
# Each released event's fields and their types. Add to it at a release; never edit an entry.
RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


def fields(schema, prefix=""):
    found = {}
    for name in schema["required"]:
        field = schema["properties"][name]
        if "properties" in field:
            found |= fields(field, f"{name}.")
        else:
            found[prefix + name] = sorted(each["type"] for each in field.get("anyOf", [field]))
    return found


def breaks(released, current):
    """The fields that a subscriber to the released event can no longer rely on."""
    return [
        name for name, types in released.items() if not set(current.get(name, "?")) <= set(types)
    ]


def test_the_published_files_match_the_models():
    published = {
        str(path.relative_to(CONTRACTS)): json.loads(path.read_text())
        for path in CONTRACTS.rglob("*.json")
    }

    assert published == schemas.documents(), "Run: python -m rota_contracts.schemas contracts"


def test_no_change_breaks_a_released_event():
    current = {
        schemas.type_of(kind): fields(schemas.json_schema(kind)) for kind in schemas.PUBLIC_EVENTS
    }

    assert not any(breaks(RELEASED[name], current.get(name, {})) for name in RELEASED)


def test_a_removed_or_widened_field_is_a_break_and_a_new_one_is_not():
    released = RELEASED["rota.run.finished.v1"]
    changed = released | {"data.new": ["string"], "data.run_id": ["null", "string"]}
    del changed["data.cost_usd"]

    assert breaks(released, changed) == ["data.run_id", "data.cost_usd"]


async def test_what_rota_announces_fits_the_published_schemas(world):
    await world.change(await world.routine(), routines.pause, "by_member")

    events = await world.rows("events")

    assert {event.type for event in events} == {"rota.routine.changed.v1", "rota.routine.paused.v1"}
    for event in events:
        schema = json.loads((CONTRACTS / "schemas" / f"{event.type}.json").read_text())
        jsonschema.validate(json.loads(event.body), schema)
