--
-- Installing the extension changes no expression that has no ulid in it.
--
-- Every built-in type, and an untyped literal, meets every other under each
-- operator name that the extension uses; and is given to each function name
-- that it shares with the server.
--
CREATE TEMP TABLE operands AS
SELECT typname::text AS name, format('NULL::pg_catalog.%I', typname) AS operand FROM pg_type t
WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm')
	AND (typcategory <> 'A' OR typname IN ('_text', '_uuid', '_timestamptz'))
UNION ALL SELECT 'untyped', 'NULL';

CREATE TEMP TABLE expressions AS
SELECT a.name AS a, b.name AS b, format(form, a.operand, b.operand) AS expression
FROM operands a, operands b, unnest(ARRAY['%s = %s', '%s <> %s', '%s < %s', '%s <= %s',
	'%s > %s', '%s >= %s', 'coalesce(%s, %s)', '%s = ANY (%s)']) form
UNION ALL SELECT name, NULL, format(form, operand) FROM operands, unnest('{min(%s), max(%s)}'::text[]) form;

-- What the parser makes of an expression, with every operator and cast chosen
CREATE FUNCTION pg_temp.meaning(expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	tree text;
BEGIN
	EXECUTE 'CREATE OR REPLACE FUNCTION pg_temp.parsed() RETURNS boolean RETURN (' || expression || ') IS NULL';
	SELECT prosqlbody INTO tree FROM pg_proc WHERE proname = 'parsed';
	RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN OTHERS THEN
	RETURN coalesce(md5(tree), 'error');
END $$;

CREATE TEMP TABLE outcomes AS SELECT *, pg_temp.meaning(expression) AS installed FROM expressions;

BEGIN;
SET LOCAL client_min_messages = warning;
DROP EXTENSION ulid CASCADE;
CREATE TEMP TABLE changes AS
SELECT * FROM (SELECT *, pg_temp.meaning(expression) AS absent FROM outcomes OFFSET 0) s
WHERE installed <> absent;

SELECT count(*) > 50000 AS many_tried, count(DISTINCT installed) > 1000 AS many_valid FROM outcomes;
SELECT expression AS was_valid_and_changed FROM changes WHERE absent <> 'error';

-- The one side effect: a string ordered against a time is now read as a ulid.
SELECT least(a, b) AS one, greatest(a, b) AS other, count(*) AS forms FROM changes GROUP BY 1, 2 ORDER BY 1, 2;
ROLLBACK;
