"""Uses ulid keys through psycopg 3; clients.pl checks what it prints."""

from datetime import datetime, timedelta, timezone

import psycopg
from psycopg.types import TypeInfo

OWN = ["01HTQW311N1KR5G0Y75M3EF00H", "01HTQW311N1KR5G0Y75M3EF00J"]
SECOND_AS_BYTES = bytes.fromhex("018eafc184350cf05803c72d06e78012")


def show(cursor):
    print(*(f"{key}={body}" for key, body in cursor))


with psycopg.connect() as db:
    cur = db.cursor()
    cur.execute("INSERT INTO events (body) VALUES ('new') RETURNING id")
    print(cur.fetchone()[0])

    cur.execute("INSERT INTO events VALUES (%s, 'own')", [OWN[0]])
    with cur.copy("COPY events FROM STDIN") as copy:
        copy.write_row(["01HTQW311N1KR5G0Y75M3EF00K", "copied"])
    with cur.copy("COPY events FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["bytea", "text"])
        copy.write_row([SECOND_AS_BYTES, "own"])

    show(cur.execute("SELECT * FROM events WHERE id = %s", [OWN[0]]))
    show(cur.execute(
        "SELECT * FROM events WHERE id = ANY (%s) ORDER BY id", [OWN]))
    show(cur.execute("SELECT * FROM events WHERE id >= %s::timestamptz",
                     [datetime.now(timezone.utc) - timedelta(hours=1)]))

    TypeInfo.fetch(db, "ulid").register(db)
    assert db.execute("SELECT %s::ulid[]", [OWN]).fetchone()[0] == OWN
    assert db.execute("SELECT body FROM events WHERE id = %s",
                      ["01htqw311n1kr5g0y75m3ef00k"]).fetchone() == ("copied",)
