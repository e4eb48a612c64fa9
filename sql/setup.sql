--
-- Install as a plain database owner, and define what the other tests share.
--
CREATE ROLE regress_ulid_owner;
ALTER DATABASE :"DBNAME" OWNER TO regress_ulid_owner;
SET ROLE regress_ulid_owner;
CREATE EXTENSION ulid;
SELECT gen_ulid() IS NOT NULL AS works;
RESET ROLE;
REASSIGN OWNED BY regress_ulid_owner TO CURRENT_USER;
DROP ROLE regress_ulid_owner;

ALTER DATABASE :"DBNAME" SET jit = off;

-- The SQLSTATE that a statement raises
CREATE FUNCTION sqlstate_of(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE statement;
	RETURN 'none';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE;
END $$;

-- EXPLAIN, spelt alike on every server version
CREATE FUNCTION plan(query text, options text DEFAULT '') RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
	line text;
BEGIN
	FOR line IN EXECUTE format('EXPLAIN (COSTS OFF %s) %s', options, query) LOOP
		CONTINUE WHEN line ~ '^ *(Disabled|Index Searches|Buffers|Planning|Replaces):';
		line := regexp_replace(line, 'InitPlan \w+', 'InitPlan', 'g');
		line := regexp_replace(line, ' \(returns \$\d+\)| \(actual .*\)', '');
		RETURN NEXT regexp_replace(line, '\(InitPlan\)\.col1|\$\d+', '$n', 'g');
	END LOOP;
END $$;

-- The top node of a query's plan, as EXPLAIN describes it in JSON
CREATE FUNCTION top_node(query text, options text DEFAULT '') RETURNS json LANGUAGE plpgsql AS $$
DECLARE
	plan json;
BEGIN
	EXECUTE format('EXPLAIN (FORMAT JSON %s) %s', options, query) INTO plan;
	RETURN plan -> 0 -> 'Plan';
END $$;

CREATE FUNCTION estimate(query text) RETURNS float8 LANGUAGE sql
RETURN (top_node(query) ->> 'Plan Rows')::float8;

-- How many pages a query reads.  The better of two runs leaves out the catalogs,
-- and a parallel worker would add its own start-up.
CREATE FUNCTION pages(query text) RETURNS integer LANGUAGE sql SET max_parallel_workers_per_gather = 0
RETURN (SELECT min((node ->> 'Shared Hit Blocks')::integer + (node ->> 'Shared Read Blocks')::integer
		+ (node ->> 'Local Hit Blocks')::integer + (node ->> 'Local Read Blocks')::integer)
	FROM unnest(ARRAY[query, query]) run, top_node(run, ', ANALYZE, BUFFERS') node);

-- Repeatable values that share prefixes of every length, and the extremes
CREATE TABLE samples (n integer, u uuid, id ulid);
INSERT INTO samples (n, u)
SELECT n, overlay(md5(n::text) PLACING left(md5((n % 7)::text), n % 33) FROM 1)::uuid
FROM generate_series(1, 20000) n;
INSERT INTO samples (n, u) VALUES
	(-1, '00000000-0000-0000-0000-000000000000'),
	(-2, '00000000-0000-0000-7fff-ffffffffffff'),
	(-3, '00000000-0000-0000-8000-000000000000'),
	(-4, '7fffffff-ffff-ffff-ffff-ffffffffffff'),
	(-5, '80000000-0000-0000-0000-000000000000'),
	(-6, 'ffffffff-ffff-ffff-ffff-ffffffffffff'),
	(-7, NULL);
UPDATE samples SET id = u;
VACUUM (FULL, ANALYZE) samples;

-- Every 200th sample and the extremes, as values to search for
CREATE VIEW probes AS SELECT * FROM samples WHERE n % 200 = 0 OR n < 0;
