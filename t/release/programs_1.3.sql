-- What an application of version 1.3 does besides.  It leaves nothing behind.
BEGIN;
SELECT ulid_or_null('01HTQW311N1KR5G0Y75M3EF00H'), ulid_or_null('nobody');
SELECT min(id::ulid_lower), max(id::ulid_lower) FROM events;

CREATE TRIGGER guard AFTER INSERT OR UPDATE OF id ON by_hash
	FOR EACH ROW EXECUTE FUNCTION ulid_feed_guard('id');
INSERT INTO by_hash VALUES (gen_feed_ulid());

-- As a migration tool that has its own transaction
CREATE TABLE users (id text PRIMARY KEY);
INSERT INTO users VALUES ('01htqw311n1kr5g0y75m3ef00h');
SELECT s FROM ulid_migration_sql('{public.users.id}', to_type => 'ulid_lower') s
WHERE s NOT IN ('BEGIN;', 'COMMIT;') \gexec
SELECT id, pg_typeof(id) FROM users;
ROLLBACK;
