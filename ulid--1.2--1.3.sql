-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION ulid UPDATE TO '1.3'" to load this file. \quit

-- This script runs as a superuser, with a schema on its search_path in which
-- others may have created objects.  So it replaces only what the extension owns
-- already, and names every function with its exact argument types.

--
-- Skip scans and WITHOUT OVERLAPS, for a database that pg_upgrade brought from
-- a server without them
--

DO $$
DECLARE
	path pg_catalog.text := pg_catalog.current_setting('search_path');
	statement pg_catalog.text;
BEGIN
	SET LOCAL search_path = pg_catalog, pg_temp;
	FOR statement IN
		SELECT format('ALTER OPERATOR FAMILY %s.ulid_ops USING %s ADD FUNCTION %s (%s, %4$s) %s',
			extnamespace::regnamespace, method, number,
			coalesce(operand, extnamespace::regnamespace || '.ulid'), signature)
		FROM (VALUES
			('btree', 6, NULL, 'uuid_skipsupport(internal)'),
			('gist', 12, '"any"', 'gist_translate_cmptype_common(integer)')
		) wanted (method, number, operand, signature)
			JOIN pg_extension ON extname = 'ulid'
			JOIN pg_am am ON amname = method
			JOIN pg_opfamily f ON (opfmethod, opfname, opfnamespace) = (am.oid, 'ulid_ops', extnamespace)
		WHERE to_regprocedure(signature) IS NOT NULL
			AND NOT EXISTS (SELECT FROM pg_amproc WHERE amprocfamily = f.oid AND amprocnum = number)
	LOOP
		EXECUTE statement;
	END LOOP;
	PERFORM set_config('search_path', path, true);
END $$;

--
-- The planner
--

-- Stable, because the meaning of a zone's abbreviation follows the session.
CREATE FUNCTION ulid_day_limit(anyelement, boolean, boolean, text) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_day_limit(anyelement, boolean, boolean, text) IS
	'planner support: a boundary for the days on one side of a date or a time';

ALTER OPERATOR pg_catalog.< (ulid, ulid_boundary) SET (JOIN = pg_catalog.scalarltjoinsel);
ALTER OPERATOR pg_catalog.<= (ulid, ulid_boundary) SET (JOIN = pg_catalog.scalarlejoinsel);
ALTER OPERATOR pg_catalog.>= (ulid, ulid_boundary) SET (JOIN = pg_catalog.scalargejoinsel);
ALTER OPERATOR pg_catalog.> (ulid, ulid_boundary) SET (JOIN = pg_catalog.scalargtjoinsel);
DROP FUNCTION ulid_boundary_joinsel(internal, oid, internal, smallint, internal), ulid_restate(boolean);

-- The server ties an options function only loosely to its class.  So CASCADE could
-- drop it before the indexes, which need it to be opened and dropped.
INSERT INTO pg_catalog.pg_depend
SELECT c.tableoid, c.oid, 0, p.tableoid, p.oid, 0, 'n'
FROM pg_catalog.pg_opclass c, pg_catalog.pg_amproc a, pg_catalog.pg_proc p
WHERE c.opcfamily OPERATOR(pg_catalog.=) a.amprocfamily AND a.amproc::pg_catalog.oid OPERATOR(pg_catalog.=) p.oid
	AND p.oid OPERATOR(pg_catalog.=) 'ulid_btree_options(internal)'::pg_catalog.regprocedure::pg_catalog.oid;

--
-- The check of CREATE TABLE and ALTER TABLE
--

CREATE OR REPLACE FUNCTION ulid_warn_of_string_keys() RETURNS event_trigger
	AS 'MODULE_PATHNAME', 'ulid_check_ddl'
	LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ulid_warn_of_string_keys() IS
	'refuse a foreign key from a string to a ulid, and a generated time that is out of date';
COMMENT ON EVENT TRIGGER ulid_warn_of_string_keys IS
	'refuse a foreign key from a string to a ulid, and a generated time that is out of date';
ALTER EVENT TRIGGER ulid_warn_of_string_keys ENABLE ALWAYS;

--
-- Converting keys
--

CREATE OR REPLACE FUNCTION ulid_conversion_sql(relation regclass, column_name name) RETURNS SETOF text
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE STRICT PARALLEL UNSAFE
	SET search_path = pg_catalog, pg_temp;
