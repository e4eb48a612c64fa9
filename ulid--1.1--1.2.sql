-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION ulid UPDATE TO '1.2'" to load this file. \quit

-- This script runs as a superuser, with a schema on its search_path in which
-- others may have created objects.  So it replaces only what the extension owns
-- already, and names every function with its exact argument types.

--
-- Converting a key
--

CREATE OR REPLACE FUNCTION ulid_conversion_sql(relation regclass, column_name name) RETURNS SETOF text
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE STRICT PARALLEL UNSAFE
	SET search_path = pg_catalog, pg_temp;

--
-- Foreign keys from a string to a ulid
--
-- A session that is open across this update still runs an earlier library, and
-- all its DDL would fail on a C function that is new.  gen_ulid is in every
-- library and does no harm.  From 1.2 on, it passes a call from an event trigger
-- to the warning.
--

CREATE OR REPLACE FUNCTION ulid_warn_of_string_keys() RETURNS event_trigger
	AS 'MODULE_PATHNAME', 'gen_ulid'
	LANGUAGE C VOLATILE PARALLEL UNSAFE;
