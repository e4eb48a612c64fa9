-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION ulid UPDATE TO '1.2'" to load this file. \quit

-- This script runs as a superuser, with a schema on its search_path in which
-- others may have created objects.  So it names every function with its exact
-- argument types.

--
-- What the planner puts into queries
--
-- postgres_fdw and Citus send these names to other servers, so they can never
-- change.
--

CREATE FUNCTION ulid_day_boundary(date, boolean) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME', 'ulid_boundary_of_day'
	LANGUAGE C STABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_day_boundary(date, boolean) IS
	'a boundary before all of a day in the session''s zone, or after it if the flag is true';

CREATE FUNCTION ulid_day_boundary(date, boolean, text) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME', 'ulid_boundary_of_day_in'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_day_boundary(date, boolean, text) IS
	'the same in the given zone';

CREATE FUNCTION ulid_boundary_uuid(ulid_boundary, boolean) RETURNS uuid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_uuid(ulid_boundary, boolean) IS
	'first uuid from the boundary on, or last before it if the flag is true';

CREATE FUNCTION ulid_restate(boolean) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE SUPPORT ulid_time_support;
COMMENT ON FUNCTION ulid_restate(boolean) IS
	'marks a condition while it is being planned';

-- Memoize hashes the boundaries of a join.
CREATE FUNCTION ulid_boundary_hash(ulid_boundary) RETURNS integer
	AS 'hashint8'
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_boundary_hash(ulid_boundary) IS 'hash';

CREATE OPERATOR CLASS ulid_boundary_ops DEFAULT FOR TYPE ulid_boundary USING hash AS
	OPERATOR 1 pg_catalog.= (ulid_boundary, ulid_boundary),
	FUNCTION 1 ulid_boundary_hash(ulid_boundary);
COMMENT ON OPERATOR CLASS ulid_boundary_ops USING hash IS 'boundaries, hashed as bigints are';
COMMENT ON OPERATOR FAMILY ulid_boundary_ops USING hash IS 'boundaries, hashed as bigints are';

--
-- Loading the library in time for a session's first query
--

-- For a generated column, by opening the key's index
CREATE FUNCTION ulid_btree_options(internal) RETURNS void
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_btree_options(internal) IS 'btree support';

ALTER OPERATOR FAMILY ulid_ops USING btree ADD FUNCTION 5 (ulid, ulid) ulid_btree_options(internal);

-- For a uuid column that is cast to ulid, by planning the comparison
ALTER FUNCTION ulid_eq(ulid, ulid) SUPPORT ulid_time_support;
ALTER FUNCTION ulid_lt(ulid, ulid) SUPPORT ulid_time_support;
ALTER FUNCTION ulid_le(ulid, ulid) SUPPORT ulid_time_support;
ALTER FUNCTION ulid_gt(ulid, ulid) SUPPORT ulid_time_support;
ALTER FUNCTION ulid_ge(ulid, ulid) SUPPORT ulid_time_support;

--
-- Polling without gaps
--
-- A parallel worker can be given no transaction id, and would work out a horizon
-- of its own.
--

CREATE FUNCTION gen_feed_ulid() RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION gen_feed_ulid() IS
	'a version 7 UUID above every earlier one, which ulid_feed_horizon() waits for';

CREATE FUNCTION ulid_feed_horizon() RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION ulid_feed_horizon() IS
	'the id below which no row from gen_feed_ulid() is yet to appear';

--
-- Prefixed ids
--

CREATE FUNCTION ulid_from_prefixed(value text, prefix text) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE SUPPORT ulid_from_text_support;
COMMENT ON FUNCTION ulid_from_prefixed(text, text) IS 'the ULID that follows exactly this prefix';
