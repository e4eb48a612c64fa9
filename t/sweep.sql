-- Every built-in type, and an untyped literal, meets every other under each
-- operator name that the extension uses; and is given to each function name
-- that it shares with the server.  "changes" lists the expressions whose meaning
-- depends on the extension.
CREATE TABLE operands AS
SELECT typname::text AS name, format('NULL::pg_catalog.%I', typname) AS operand FROM pg_type t
WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm')
	AND (typcategory <> 'A' OR typname IN ('_text', '_uuid', '_timestamptz'))
UNION ALL SELECT 'untyped', 'NULL';

CREATE TABLE expressions AS
SELECT a.name AS a, b.name AS b, format(form, a.operand, b.operand) AS expression
FROM operands a, operands b, unnest(ARRAY['%s = %s', '%s <> %s', '%s < %s', '%s <= %s',
	'%s > %s', '%s >= %s', 'coalesce(%s, %s)', '%s = ANY (%s)']) form
UNION ALL SELECT name, NULL, format(form, operand) FROM operands, unnest('{min(%s), max(%s)}'::text[]) form;

-- What the parser makes of an expression, with every operator and cast chosen
CREATE FUNCTION pg_temp.meaning(expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	tree text;
BEGIN
	-- Each lookup leaves an entry in a cache that older servers search from end
	-- to end.  A change to the operators empties it.
	IF hashtext(expression) % 200 = 0 THEN
		CREATE OPERATOR pg_temp.<<< (LEFTARG = integer, RIGHTARG = integer, FUNCTION = int4lt);
	END IF;
	EXECUTE 'CREATE OR REPLACE FUNCTION pg_temp.parsed() RETURNS boolean RETURN (' || expression || ') IS NULL';
	SELECT prosqlbody INTO tree FROM pg_proc WHERE proname = 'parsed';
	RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN OTHERS THEN
	RETURN coalesce(md5(tree), 'error');
END $$;

CREATE TABLE outcomes AS SELECT *, pg_temp.meaning(expression) AS installed FROM expressions;

DROP EXTENSION ulid;
CREATE TABLE changes AS
SELECT * FROM (SELECT *, pg_temp.meaning(expression) AS absent FROM outcomes OFFSET 0) s
WHERE installed <> absent;
