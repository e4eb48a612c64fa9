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
-- drop it before the indexes, which need it to be opened and dropped.  pg_upgrade
-- loses this row, but makes the function first, and CASCADE drops older objects last.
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
-- Ids that print in lower case
--
-- This type is to ulid as varchar is to text: it has no operators of its own.
--

CREATE TYPE ulid_lower;

CREATE FUNCTION ulid_lower_in(cstring) RETURNS ulid_lower
	AS 'MODULE_PATHNAME', 'ulid_in'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_in(cstring) IS 'text input';

CREATE FUNCTION ulid_lower_out(ulid_lower) RETURNS cstring
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_out(ulid_lower) IS 'text output';

CREATE FUNCTION ulid_lower_recv(internal) RETURNS ulid_lower
	AS 'MODULE_PATHNAME', 'ulid_recv'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_recv(internal) IS 'binary input';

CREATE FUNCTION ulid_lower_send(ulid_lower) RETURNS bytea
	AS 'MODULE_PATHNAME', 'ulid_send'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_send(ulid_lower) IS 'binary output';

CREATE TYPE ulid_lower (
	INPUT = ulid_lower_in, OUTPUT = ulid_lower_out,
	RECEIVE = ulid_lower_recv, SEND = ulid_lower_send, LIKE = ulid
);
COMMENT ON TYPE ulid_lower IS 'a ulid that prints in lower case';

CREATE FUNCTION ulid_lower_from(ulid) RETURNS ulid_lower
	AS 'MODULE_PATHNAME', 'ulid_same_bytes'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_from(ulid) IS 'the same bytes';

CREATE FUNCTION ulid_lower_from(bytea) RETURNS ulid_lower
	AS 'MODULE_PATHNAME', 'ulid_from_bytea'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_from(bytea) IS 'from 16 bytes';

CREATE FUNCTION ulid_lower_from(timestamptz) RETURNS ulid_lower
	AS 'MODULE_PATHNAME', 'ulid_min'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_from(timestamptz) IS 'lowest id of that millisecond';

CREATE FUNCTION ulid_lower_from(timestamp) RETURNS ulid_lower
	AS 'MODULE_PATHNAME', 'ulid_min'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_from(timestamp) IS 'lowest id of that millisecond, taken as UTC';

-- With functions that take a ulid, pg_upgrade from 15 could not restore these casts.
CREATE FUNCTION ulid_lower_to_timestamptz(ulid_lower) RETURNS timestamptz
	AS 'MODULE_PATHNAME', 'ulid_to_timestamptz'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION ulid_lower_to_timestamptz(ulid_lower) IS 'the time in the id';

CREATE FUNCTION ulid_lower_to_timestamp(ulid_lower) RETURNS timestamp
	AS 'MODULE_PATHNAME', 'ulid_to_timestamptz'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION ulid_lower_to_timestamp(ulid_lower) IS 'the time in the id, in UTC';

CREATE CAST (ulid_lower AS ulid) WITHOUT FUNCTION AS IMPLICIT;
COMMENT ON CAST (ulid_lower AS ulid) IS 'the same bytes';
CREATE CAST (ulid AS ulid_lower) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (ulid AS ulid_lower) IS 'the same bytes';
CREATE CAST (ulid_lower AS uuid) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (ulid_lower AS uuid) IS 'the same bytes';
CREATE CAST (uuid AS ulid_lower) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (uuid AS ulid_lower) IS 'the same bytes';
CREATE CAST (text AS ulid_lower) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (text AS ulid_lower) IS 'parse an id';
CREATE CAST (varchar AS ulid_lower) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (varchar AS ulid_lower) IS 'parse an id';
CREATE CAST (bpchar AS ulid_lower) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (bpchar AS ulid_lower) IS 'parse an id';
CREATE CAST (ulid_lower AS bytea) WITH FUNCTION ulid_lower_send(ulid_lower);
COMMENT ON CAST (ulid_lower AS bytea) IS 'as from ulid';
CREATE CAST (bytea AS ulid_lower) WITH FUNCTION ulid_lower_from(bytea);
COMMENT ON CAST (bytea AS ulid_lower) IS 'as to ulid';
CREATE CAST (ulid_lower AS timestamptz) WITH FUNCTION ulid_lower_to_timestamptz(ulid_lower);
COMMENT ON CAST (ulid_lower AS timestamptz) IS 'as from ulid';
CREATE CAST (timestamptz AS ulid_lower) WITH FUNCTION ulid_lower_from(timestamptz);
COMMENT ON CAST (timestamptz AS ulid_lower) IS 'as to ulid';
CREATE CAST (ulid_lower AS timestamp) WITH FUNCTION ulid_lower_to_timestamp(ulid_lower);
COMMENT ON CAST (ulid_lower AS timestamp) IS 'as from ulid';
CREATE CAST (timestamp AS ulid_lower) WITH FUNCTION ulid_lower_from(timestamp);
COMMENT ON CAST (timestamp AS ulid_lower) IS 'as to ulid';

-- As released, this script also made min() and max().  The next one does that now.

-- BRIN looks its operators up by the stored type, so these classes store a ulid.
CREATE OPERATOR CLASS ulid_lower_minmax_ops DEFAULT FOR TYPE ulid_lower USING brin AS
	OPERATOR 1 pg_catalog.< (ulid, ulid), OPERATOR 1 pg_catalog.< (ulid, ulid_boundary),
	OPERATOR 2 pg_catalog.<= (ulid, ulid), OPERATOR 2 pg_catalog.<= (ulid, ulid_boundary),
	OPERATOR 3 pg_catalog.= (ulid, ulid), OPERATOR 3 pg_catalog.= (ulid, ulid_boundary),
	OPERATOR 4 pg_catalog.>= (ulid, ulid), OPERATOR 4 pg_catalog.>= (ulid, ulid_boundary),
	OPERATOR 5 pg_catalog.> (ulid, ulid), OPERATOR 5 pg_catalog.> (ulid, ulid_boundary),
	FUNCTION 1 pg_catalog.brin_minmax_opcinfo(internal),
	FUNCTION 2 pg_catalog.brin_minmax_add_value(internal, internal, internal, internal),
	FUNCTION 3 pg_catalog.brin_minmax_consistent(internal, internal, internal),
	FUNCTION 4 pg_catalog.brin_minmax_union(internal, internal, internal),
	STORAGE ulid;
COMMENT ON OPERATOR CLASS ulid_lower_minmax_ops USING brin IS 'as ulid_minmax_ops';
COMMENT ON OPERATOR FAMILY ulid_lower_minmax_ops USING brin IS 'as ulid_minmax_ops';

CREATE OPERATOR CLASS ulid_lower_minmax_multi_ops FOR TYPE ulid_lower USING brin AS
	OPERATOR 1 pg_catalog.< (ulid, ulid), OPERATOR 1 pg_catalog.< (ulid, ulid_boundary),
	OPERATOR 2 pg_catalog.<= (ulid, ulid), OPERATOR 2 pg_catalog.<= (ulid, ulid_boundary),
	OPERATOR 3 pg_catalog.= (ulid, ulid), OPERATOR 3 pg_catalog.= (ulid, ulid_boundary),
	OPERATOR 4 pg_catalog.>= (ulid, ulid), OPERATOR 4 pg_catalog.>= (ulid, ulid_boundary),
	OPERATOR 5 pg_catalog.> (ulid, ulid), OPERATOR 5 pg_catalog.> (ulid, ulid_boundary),
	FUNCTION 1 pg_catalog.brin_minmax_multi_opcinfo(internal),
	FUNCTION 2 pg_catalog.brin_minmax_multi_add_value(internal, internal, internal, internal),
	FUNCTION 3 pg_catalog.brin_minmax_multi_consistent(internal, internal, internal, integer),
	FUNCTION 4 pg_catalog.brin_minmax_multi_union(internal, internal, internal),
	FUNCTION 5 pg_catalog.brin_minmax_multi_options(internal),
	FUNCTION 11 pg_catalog.brin_minmax_multi_distance_uuid(internal, internal),
	STORAGE ulid;
COMMENT ON OPERATOR CLASS ulid_lower_minmax_multi_ops USING brin IS 'as ulid_minmax_multi_ops';
COMMENT ON OPERATOR FAMILY ulid_lower_minmax_multi_ops USING brin IS 'as ulid_minmax_multi_ops';

--
-- Converting keys
--

CREATE FUNCTION ulid_or_null(text) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_from_text_support;
COMMENT ON FUNCTION ulid_or_null(text) IS 'the id that a string spells, or else NULL';

CREATE OR REPLACE FUNCTION ulid_conversion_sql(relation regclass, column_name name) RETURNS SETOF text
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE STRICT PARALLEL UNSAFE
	SET search_path = pg_catalog, pg_temp;

-- Not strict, because a NULL would quietly convert nothing.
CREATE FUNCTION ulid_migration_sql(columns text[], to_type regtype DEFAULT 'ulid',
		respell boolean DEFAULT false, timeless boolean DEFAULT false) RETURNS SETOF text
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE PARALLEL UNSAFE
	SET search_path = pg_catalog, pg_temp;
COMMENT ON FUNCTION ulid_migration_sql(text[], regtype, boolean, boolean) IS
	'the statements that turn columns, and all that refers to them, into ids';

--
-- Feeds
--

-- As released, this script also made the sequence ulid_feed_lease.  That is now
-- the user's, and may exist already.

-- It may have to renew the lease.
ALTER FUNCTION ulid_feed_horizon() PARALLEL UNSAFE;

CREATE FUNCTION ulid_feed_guard() RETURNS trigger
	AS 'MODULE_PATHNAME'
	LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ulid_feed_guard() IS 'refuse an id that the readers of a feed could miss';
