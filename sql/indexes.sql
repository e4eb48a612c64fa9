--
-- Each kind of index finds what a table scan of the equal uuids finds.
--
CREATE TABLE indexed AS SELECT * FROM samples ORDER BY u;

CREATE TEMP TABLE answers AS
SELECT op, id, ARRAY[coalesce(sum(count) FILTER (WHERE passes), 0), sum(sum) FILTER (WHERE passes)]::bigint[] AS want
FROM (SELECT p.id, side, count, sum FROM probes p, LATERAL (
		SELECT sign(uuid_cmp(u, p.u)), count(*), sum(n) FROM samples GROUP BY 1) s (side) WHERE p.n <= 2000) sides,
	LATERAL (VALUES ('<', side < 0), ('<=', side <= 0), ('=', side = 0),
		('<>', side <> 0), ('>=', side >= 0), ('>', side > 0)) o (op, passes)
GROUP BY 1, 2;

CREATE FUNCTION pg_temp.try_index(definition text, operators text[], refill boolean DEFAULT false)
RETURNS TABLE (op text, indexed boolean, wrong bigint) LANGUAGE plpgsql AS $$
DECLARE
	query text;
BEGIN
	IF refill THEN
		TRUNCATE indexed;
	END IF;
	EXECUTE 'CREATE INDEX under_test ON indexed USING ' || definition;
	IF refill THEN
		INSERT INTO indexed SELECT * FROM samples;
	END IF;
	FOREACH op IN ARRAY operators LOOP
		query := format('SELECT count(*) FROM answers p WHERE op = %1$L AND
			(SELECT ARRAY[count(*), sum(n)] FROM indexed WHERE id %1$s p.id) <> want', op);
		indexed := EXISTS (SELECT FROM plan(query) line WHERE line ~ 'Index Cond: \(+id\M');
		EXECUTE query INTO wrong;
		RETURN NEXT;
	END LOOP;
	DROP INDEX under_test;
END $$;

SET enable_seqscan = off;
SELECT * FROM pg_temp.try_index('btree (id)', '{<, <=, =, >=, >}');
SELECT * FROM pg_temp.try_index('hash (id)', '{=}');
SELECT * FROM pg_temp.try_index('brin (id) WITH (pages_per_range = 2)', '{<, <=, =, >=, >}');
SELECT * FROM pg_temp.try_index('brin (id ulid_minmax_multi_ops) WITH (pages_per_range = 2)',
	'{<, <=, =, >=, >}');
SELECT * FROM pg_temp.try_index('brin (id ulid_bloom_ops) WITH (pages_per_range = 2)', '{=}');
SELECT * FROM pg_temp.try_index('gist (id)', '{<, <=, =, <>, >=, >}');
SELECT * FROM pg_temp.try_index('gin (id)', '{<, <=, =, >=, >}');

-- Filled row by row: GiST splits pages, and GIN uses its pending list.
SELECT * FROM pg_temp.try_index('gist (id)', '{<, <=, =, <>, >=, >}', refill => true);
SELECT * FROM pg_temp.try_index('gin (id)', '{<, <=, =, >=, >}', refill => true);


-- The same for ulid_lower
ALTER TABLE indexed ALTER id TYPE ulid_lower;
SELECT definition, bool_and(r.indexed) AS indexed, sum(wrong) AS wrong
FROM unnest(ARRAY['btree (id)', 'hash (id)', 'gist (id)', 'gin (id)', 'brin (id) WITH (pages_per_range = 2)',
		'brin (id ulid_lower_minmax_multi_ops)', 'brin (id ulid_bloom_ops)']) definition,
	pg_temp.try_index(definition, CASE WHEN definition ~ 'hash|bloom' THEN '{=}' ELSE '{<, =}' END::text[]) r
GROUP BY 1 ORDER BY 1;
DROP TABLE indexed;

-- BRIN looks its operators up by the column's type, which for a domain has none.
-- The manual's way round that:
CREATE DOMAIN pg_temp.event_id AS ulid;
CREATE TEMP TABLE of_domain (id pg_temp.event_id);
CREATE INDEX ON of_domain USING brin ((id::ulid));
CREATE INDEX ON of_domain USING brin ((id::ulid) ulid_minmax_multi_ops);
INSERT INTO of_domain SELECT gen_ulid() FROM generate_series(1, 100);
SELECT trim(p) FROM plan('SELECT * FROM of_domain WHERE id >= now()') p WHERE p ~ 'Index Cond';
SELECT count(*) FROM of_domain WHERE id >= now() - interval '1 hour';
