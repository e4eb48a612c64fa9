// Uses ulid keys through node-postgres; clients.pl checks what it prints.
import assert from 'node:assert/strict';
import console from 'node:console';
import pg from 'pg';

const own = ['01HTQW311N1KR5G0Y75M3EF00H', '01HTQW311N1KR5G0Y75M3EF00J'];
const db = new pg.Client();
const rows = async (sql, ...values) => (await db.query(sql, values)).rows;
const show = (found) => console.log(found.map((r) => `${r.id}=${r.body}`).join(' '));

await db.connect();
console.log((await rows("INSERT INTO events (body) VALUES ('new') RETURNING id"))[0].id);
await rows("INSERT INTO events VALUES ($1, 'own'), ($2, 'own')", ...own);

show(await rows('SELECT * FROM events WHERE id = $1', own[0]));
show(await rows('SELECT * FROM events WHERE id = ANY ($1) ORDER BY id', own));

const since = new Date(Date.now() - 3600_000);
show(await rows('SELECT * FROM events WHERE id >= $1::timestamptz', since));
await assert.rejects(rows('SELECT * FROM events WHERE id >= $1', since), { hint: /timestamptz/ });

const [{ ulids, texts }] = await rows(
  "SELECT 'ulid[]'::regtype::oid AS ulids, 'text[]'::regtype::oid AS texts");
pg.types.setTypeParser(ulids, pg.types.getTypeParser(texts));
assert.deepEqual(await rows('SELECT $1::ulid[] AS ids', own), [{ ids: own }]);
await db.end();
