"""What the extension's event trigger adds to DDL that has no ulid in it."""

from ratios import Result
from session import Session

# Neither makes a shared file, whose removal would hide the trigger's cost.
STATEMENTS = {
    "CREATE TABLE": "CREATE TEMP TABLE made (n integer)",
    "ALTER TABLE": "ALTER TABLE ulid_bench.altered ADD m integer"}


def race(session: Session, rounds: int) -> list[Result]:
    session.run("CREATE TABLE altered (n integer)")
    return [
        Result("The event trigger", work, "event_triggers = off",
               session.mixed({
                   name: f"BEGIN \\; SET LOCAL event_triggers = {on} \\; "
                         f"{statement} \\; ROLLBACK"
                   for name, on in [("baseline", "off"), ("ulid", "on")]},
                   rounds))
        for work, statement in STATEMENTS.items()]
