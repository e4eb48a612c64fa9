-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION ulid UPDATE TO '1.1'" to load this file. \quit

-- This script runs as a superuser, with a schema on its search_path in which
-- others may have created objects.  So it replaces nothing, and each DO block
-- takes that schema off the path.  The schema's name is never written into a
-- function, because it can be changed.

--
-- The boundary between two milliseconds of ids
--
-- The planner rewrites each comparison with a time as one with a boundary.
-- postgres_fdw and Citus send these names to other servers, so they can never
-- change.
--

CREATE TYPE ulid_boundary;

CREATE FUNCTION ulid_boundary_in(cstring) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_boundary_in(cstring) IS 'text input';

CREATE FUNCTION ulid_boundary_out(ulid_boundary) RETURNS cstring
	AS 'int8out'
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_boundary_out(ulid_boundary) IS 'text output';

CREATE FUNCTION ulid_boundary_recv(internal) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_boundary_recv(internal) IS 'binary input';

CREATE FUNCTION ulid_boundary_send(ulid_boundary) RETURNS bytea
	AS 'int8send'
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_boundary_send(ulid_boundary) IS 'binary output';

CREATE TYPE ulid_boundary (
	INPUT = ulid_boundary_in, OUTPUT = ulid_boundary_out,
	RECEIVE = ulid_boundary_recv, SEND = ulid_boundary_send, LIKE = bigint
);
COMMENT ON TYPE ulid_boundary IS 'where a millisecond starts among ulids';

CREATE FUNCTION ulid_boundary(timestamptz, boolean) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME', 'ulid_boundary_of_timestamptz'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary(timestamptz, boolean) IS
	'first millisecond from the time on, or after it if the flag is true';

CREATE FUNCTION ulid_boundary(timestamp, boolean) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME', 'ulid_boundary_of_timestamp'
	LANGUAGE C STABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary(timestamp, boolean) IS
	'the boundary of a time in the session''s zone';

CREATE FUNCTION ulid_boundary(date, boolean) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME', 'ulid_boundary_of_date'
	LANGUAGE C STABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary(date, boolean) IS
	'the boundary of a midnight in the session''s zone';

CREATE FUNCTION ulid_boundary(bigint, boolean) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME', 'ulid_boundary_of_epoch_ms'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary(bigint, boolean) IS
	'the boundary of a number of milliseconds since 1970';

CREATE FUNCTION ulid_boundary_utc(timestamp, boolean) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME', 'ulid_boundary_of_timestamptz'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_utc(timestamp, boolean) IS
	'the boundary of a time in UTC';

CREATE FUNCTION ulid_boundary_utc(date, boolean) RETURNS ulid_boundary
	AS 'MODULE_PATHNAME', 'ulid_boundary_of_utc_date'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_utc(date, boolean) IS
	'the boundary of a midnight in UTC';

CREATE FUNCTION ulid_boundary_joinsel(internal, oid, internal, smallint, internal)
	RETURNS float8
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_boundary_joinsel(internal, oid, internal, smallint, internal) IS
	'join selectivity of <, <=, > and >=';

CREATE FUNCTION ulid_boundary_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_boundary_support(internal) IS
	'planner support for comparisons with a boundary';

CREATE FUNCTION ulid_lt_boundary(ulid, ulid_boundary) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_lt_boundary(ulid, ulid_boundary) IS
	'implementation of < operator';

CREATE FUNCTION ulid_le_boundary(ulid, ulid_boundary) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_le_boundary(ulid, ulid_boundary) IS
	'implementation of <= operator';

CREATE FUNCTION ulid_eq_boundary(ulid, ulid_boundary) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_eq_boundary(ulid, ulid_boundary) IS
	'implementation of = operator';

CREATE FUNCTION ulid_ge_boundary(ulid, ulid_boundary) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_ge_boundary(ulid, ulid_boundary) IS
	'implementation of >= operator';

CREATE FUNCTION ulid_gt_boundary(ulid, ulid_boundary) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_gt_boundary(ulid, ulid_boundary) IS
	'implementation of > operator';

CREATE FUNCTION ulid_cmp_boundary(ulid, ulid_boundary) RETURNS integer
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_cmp_boundary(ulid, ulid_boundary) IS
	'less-equal-greater';

CREATE FUNCTION ulid_boundary_lt_ulid(ulid_boundary, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_boundary_lt_ulid(ulid_boundary, ulid) IS
	'implementation of < operator';

CREATE FUNCTION ulid_boundary_le_ulid(ulid_boundary, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_boundary_le_ulid(ulid_boundary, ulid) IS
	'implementation of <= operator';

CREATE FUNCTION ulid_boundary_eq_ulid(ulid_boundary, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_boundary_eq_ulid(ulid_boundary, ulid) IS
	'implementation of = operator';

CREATE FUNCTION ulid_boundary_ge_ulid(ulid_boundary, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_boundary_ge_ulid(ulid_boundary, ulid) IS
	'implementation of >= operator';

CREATE FUNCTION ulid_boundary_gt_ulid(ulid_boundary, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_boundary_support;
COMMENT ON FUNCTION ulid_boundary_gt_ulid(ulid_boundary, ulid) IS
	'implementation of > operator';

CREATE FUNCTION ulid_boundary_cmp_ulid(ulid_boundary, ulid) RETURNS integer
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_cmp_ulid(ulid_boundary, ulid) IS
	'less-equal-greater';

CREATE FUNCTION ulid_boundary_lt(ulid_boundary, ulid_boundary) RETURNS boolean
	AS 'int8lt'
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_lt(ulid_boundary, ulid_boundary) IS
	'implementation of < operator';

CREATE FUNCTION ulid_boundary_le(ulid_boundary, ulid_boundary) RETURNS boolean
	AS 'int8le'
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_le(ulid_boundary, ulid_boundary) IS
	'implementation of <= operator';

CREATE FUNCTION ulid_boundary_eq(ulid_boundary, ulid_boundary) RETURNS boolean
	AS 'int8eq'
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_eq(ulid_boundary, ulid_boundary) IS
	'implementation of = operator';

CREATE FUNCTION ulid_boundary_ge(ulid_boundary, ulid_boundary) RETURNS boolean
	AS 'int8ge'
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_ge(ulid_boundary, ulid_boundary) IS
	'implementation of >= operator';

CREATE FUNCTION ulid_boundary_gt(ulid_boundary, ulid_boundary) RETURNS boolean
	AS 'int8gt'
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_gt(ulid_boundary, ulid_boundary) IS
	'implementation of > operator';

CREATE FUNCTION ulid_boundary_cmp(ulid_boundary, ulid_boundary) RETURNS integer
	AS 'btint8cmp'
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_boundary_cmp(ulid_boundary, ulid_boundary) IS
	'less-equal-greater';

CREATE OPERATOR pg_catalog.< (
	LEFTARG = ulid, RIGHTARG = ulid_boundary, FUNCTION = ulid_lt_boundary,
	COMMUTATOR = OPERATOR(pg_catalog.>), NEGATOR = OPERATOR(pg_catalog.>=),
	RESTRICT = ulid_ineq_sel, JOIN = ulid_boundary_joinsel
);
COMMENT ON OPERATOR pg_catalog.< (ulid, ulid_boundary) IS 'less than';

CREATE OPERATOR pg_catalog.<= (
	LEFTARG = ulid, RIGHTARG = ulid_boundary, FUNCTION = ulid_le_boundary,
	COMMUTATOR = OPERATOR(pg_catalog.>=), NEGATOR = OPERATOR(pg_catalog.>),
	RESTRICT = ulid_ineq_sel, JOIN = ulid_boundary_joinsel
);
COMMENT ON OPERATOR pg_catalog.<= (ulid, ulid_boundary) IS 'less than or equal';

CREATE OPERATOR pg_catalog.= (
	LEFTARG = ulid, RIGHTARG = ulid_boundary, FUNCTION = ulid_eq_boundary,
	COMMUTATOR = OPERATOR(pg_catalog.=),
	RESTRICT = eqsel, JOIN = eqjoinsel
);
COMMENT ON OPERATOR pg_catalog.= (ulid, ulid_boundary) IS 'equal';

CREATE OPERATOR pg_catalog.>= (
	LEFTARG = ulid, RIGHTARG = ulid_boundary, FUNCTION = ulid_ge_boundary,
	COMMUTATOR = OPERATOR(pg_catalog.<=), NEGATOR = OPERATOR(pg_catalog.<),
	RESTRICT = ulid_ineq_sel, JOIN = ulid_boundary_joinsel
);
COMMENT ON OPERATOR pg_catalog.>= (ulid, ulid_boundary) IS 'greater than or equal';

CREATE OPERATOR pg_catalog.> (
	LEFTARG = ulid, RIGHTARG = ulid_boundary, FUNCTION = ulid_gt_boundary,
	COMMUTATOR = OPERATOR(pg_catalog.<), NEGATOR = OPERATOR(pg_catalog.<=),
	RESTRICT = ulid_ineq_sel, JOIN = ulid_boundary_joinsel
);
COMMENT ON OPERATOR pg_catalog.> (ulid, ulid_boundary) IS 'greater than';

CREATE OPERATOR pg_catalog.< (
	LEFTARG = ulid_boundary, RIGHTARG = ulid, FUNCTION = ulid_boundary_lt_ulid,
	COMMUTATOR = OPERATOR(pg_catalog.>), NEGATOR = OPERATOR(pg_catalog.>=),
	RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR pg_catalog.< (ulid_boundary, ulid) IS 'less than';

CREATE OPERATOR pg_catalog.<= (
	LEFTARG = ulid_boundary, RIGHTARG = ulid, FUNCTION = ulid_boundary_le_ulid,
	COMMUTATOR = OPERATOR(pg_catalog.>=), NEGATOR = OPERATOR(pg_catalog.>),
	RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR pg_catalog.<= (ulid_boundary, ulid) IS 'less than or equal';

CREATE OPERATOR pg_catalog.= (
	LEFTARG = ulid_boundary, RIGHTARG = ulid, FUNCTION = ulid_boundary_eq_ulid,
	COMMUTATOR = OPERATOR(pg_catalog.=),
	RESTRICT = eqsel, JOIN = eqjoinsel
);
COMMENT ON OPERATOR pg_catalog.= (ulid_boundary, ulid) IS 'equal';

CREATE OPERATOR pg_catalog.>= (
	LEFTARG = ulid_boundary, RIGHTARG = ulid, FUNCTION = ulid_boundary_ge_ulid,
	COMMUTATOR = OPERATOR(pg_catalog.<=), NEGATOR = OPERATOR(pg_catalog.<),
	RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR pg_catalog.>= (ulid_boundary, ulid) IS 'greater than or equal';

CREATE OPERATOR pg_catalog.> (
	LEFTARG = ulid_boundary, RIGHTARG = ulid, FUNCTION = ulid_boundary_gt_ulid,
	COMMUTATOR = OPERATOR(pg_catalog.<), NEGATOR = OPERATOR(pg_catalog.<=),
	RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR pg_catalog.> (ulid_boundary, ulid) IS 'greater than';

CREATE OPERATOR pg_catalog.< (
	LEFTARG = ulid_boundary, RIGHTARG = ulid_boundary, FUNCTION = ulid_boundary_lt,
	COMMUTATOR = OPERATOR(pg_catalog.>), NEGATOR = OPERATOR(pg_catalog.>=),
	RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR pg_catalog.< (ulid_boundary, ulid_boundary) IS 'less than';

CREATE OPERATOR pg_catalog.<= (
	LEFTARG = ulid_boundary, RIGHTARG = ulid_boundary, FUNCTION = ulid_boundary_le,
	COMMUTATOR = OPERATOR(pg_catalog.>=), NEGATOR = OPERATOR(pg_catalog.>),
	RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR pg_catalog.<= (ulid_boundary, ulid_boundary) IS 'less than or equal';

CREATE OPERATOR pg_catalog.= (
	LEFTARG = ulid_boundary, RIGHTARG = ulid_boundary, FUNCTION = ulid_boundary_eq,
	COMMUTATOR = OPERATOR(pg_catalog.=),
	RESTRICT = eqsel, JOIN = eqjoinsel
);
COMMENT ON OPERATOR pg_catalog.= (ulid_boundary, ulid_boundary) IS 'equal';

CREATE OPERATOR pg_catalog.>= (
	LEFTARG = ulid_boundary, RIGHTARG = ulid_boundary, FUNCTION = ulid_boundary_ge,
	COMMUTATOR = OPERATOR(pg_catalog.<=), NEGATOR = OPERATOR(pg_catalog.<),
	RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR pg_catalog.>= (ulid_boundary, ulid_boundary) IS 'greater than or equal';

CREATE OPERATOR pg_catalog.> (
	LEFTARG = ulid_boundary, RIGHTARG = ulid_boundary, FUNCTION = ulid_boundary_gt,
	COMMUTATOR = OPERATOR(pg_catalog.<), NEGATOR = OPERATOR(pg_catalog.<=),
	RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR pg_catalog.> (ulid_boundary, ulid_boundary) IS 'greater than';

ALTER OPERATOR FAMILY ulid_ops USING btree ADD
	OPERATOR 1 < (ulid, ulid_boundary),
	OPERATOR 2 <= (ulid, ulid_boundary),
	OPERATOR 3 = (ulid, ulid_boundary),
	OPERATOR 4 >= (ulid, ulid_boundary),
	OPERATOR 5 > (ulid, ulid_boundary),
	FUNCTION 1 ulid_cmp_boundary(ulid, ulid_boundary),
	OPERATOR 1 < (ulid_boundary, ulid),
	OPERATOR 2 <= (ulid_boundary, ulid),
	OPERATOR 3 = (ulid_boundary, ulid),
	OPERATOR 4 >= (ulid_boundary, ulid),
	OPERATOR 5 > (ulid_boundary, ulid),
	FUNCTION 1 ulid_boundary_cmp_ulid(ulid_boundary, ulid),
	OPERATOR 1 < (ulid_boundary, ulid_boundary),
	OPERATOR 2 <= (ulid_boundary, ulid_boundary),
	OPERATOR 3 = (ulid_boundary, ulid_boundary),
	OPERATOR 4 >= (ulid_boundary, ulid_boundary),
	OPERATOR 5 > (ulid_boundary, ulid_boundary),
	FUNCTION 1 ulid_boundary_cmp(ulid_boundary, ulid_boundary);

ALTER OPERATOR FAMILY ulid_minmax_ops USING brin ADD
	OPERATOR 1 < (ulid, ulid_boundary),
	OPERATOR 2 <= (ulid, ulid_boundary),
	OPERATOR 3 = (ulid, ulid_boundary),
	OPERATOR 4 >= (ulid, ulid_boundary),
	OPERATOR 5 > (ulid, ulid_boundary);

ALTER OPERATOR FAMILY ulid_minmax_multi_ops USING brin ADD
	OPERATOR 1 < (ulid, ulid_boundary),
	OPERATOR 2 <= (ulid, ulid_boundary),
	OPERATOR 3 = (ulid, ulid_boundary),
	OPERATOR 4 >= (ulid, ulid_boundary),
	OPERATOR 5 > (ulid, ulid_boundary);

-- Here the strategy number tells a boundary from an id: it is 30 higher.
ALTER OPERATOR FAMILY ulid_ops USING gist ADD
	OPERATOR 50 < (ulid, ulid_boundary),
	OPERATOR 51 <= (ulid, ulid_boundary),
	OPERATOR 48 = (ulid, ulid_boundary),
	OPERATOR 53 >= (ulid, ulid_boundary),
	OPERATOR 52 > (ulid, ulid_boundary);

ALTER OPERATOR FAMILY ulid_ops USING gin ADD
	OPERATOR 31 < (ulid, ulid_boundary),
	OPERATOR 32 <= (ulid, ulid_boundary),
	OPERATOR 33 = (ulid, ulid_boundary),
	OPERATOR 34 >= (ulid, ulid_boundary),
	OPERATOR 35 > (ulid, ulid_boundary);

--
-- The casts to time as a created_at column
--
-- The support function does nothing for them.  Calling it loads the library,
-- whose planner hook then serves even the first query of a session.
--

ALTER FUNCTION ulid_to_timestamptz(ulid) SUPPORT ulid_time_support;
ALTER FUNCTION ulid_to_timestamp(ulid) SUPPORT ulid_time_support;
ALTER FUNCTION ulid_epoch_ms(ulid) SUPPORT ulid_time_support;

--
-- The ordered generator
--
-- Its ids are in order across processes to the microsecond, so unlike the
-- monotonic generators it may run in parallel workers.
--

CREATE FUNCTION gen_ordered_ulid() RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gen_ordered_ulid() IS
	'an unguessable version 7 UUID above every earlier one from this backend';

CREATE FUNCTION gen_ordered_ulid(timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME', 'gen_ordered_ulid_at'
	LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gen_ordered_ulid(timestamptz) IS
	'a version 7 UUID for the given time';

--
-- Partitions
--
-- The two that change things are not strict: a NULL is an error there.
--

CREATE FUNCTION ulid_partitions(parent regclass)
	RETURNS TABLE (partition regclass, since timestamptz, until timestamptz)
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION ulid_partitions(regclass) IS
	'the partitions of a table, with the times that they hold';

CREATE FUNCTION ulid_create_partitions(parent regclass, unit text, until timestamptz,
		since timestamptz DEFAULT pg_catalog.now(), zone text DEFAULT 'UTC')
	RETURNS TABLE (partition regclass, since timestamptz, until timestamptz)
	AS 'MODULE_PATHNAME'
	LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ulid_create_partitions(regclass, text, timestamptz, timestamptz, text) IS
	'create the partitions that a span of time lacks';

CREATE FUNCTION ulid_drop_partitions(parent regclass, older_than timestamptz)
	RETURNS SETOF text
	AS 'MODULE_PATHNAME'
	LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ulid_drop_partitions(regclass, timestamptz) IS
	'drop the partitions that hold only older ids';

--
-- Converting a key
--

CREATE FUNCTION ulid_conversion_sql(relation regclass, column_name name) RETURNS SETOF text
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE STRICT PARALLEL UNSAFE
	SET search_path = pg_catalog, pg_temp;
COMMENT ON FUNCTION ulid_conversion_sql(regclass, name) IS
	'the statements that turn a key, and all that refers to it, into ulid';

--
-- The check of CREATE TABLE and ALTER TABLE
--

CREATE FUNCTION ulid_warn_of_string_keys() RETURNS event_trigger
	AS 'MODULE_PATHNAME', 'ulid_check_ddl'
	LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION ulid_warn_of_string_keys() IS
	'warn of foreign keys from a string to a ulid';

CREATE EVENT TRIGGER ulid_warn_of_string_keys ON ddl_command_end
	WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE', 'CREATE SCHEMA')
	EXECUTE FUNCTION ulid_warn_of_string_keys();
COMMENT ON EVENT TRIGGER ulid_warn_of_string_keys IS
	'warn of foreign keys from a string to a ulid';

--
-- Warn of what the database has already
--

DO $$
DECLARE
	path pg_catalog.text := pg_catalog.current_setting('search_path');
	ulid pg_catalog.regtype := 'ulid';
	item record;
BEGIN
	SET LOCAL search_path = pg_catalog, pg_temp;
	FOR item IN
		SELECT conname, conrelid::regclass AS rel, attname
		FROM pg_constraint CROSS JOIN unnest(conkey, conpfeqop) k (num, operator)
			JOIN pg_attribute ON (attrelid, attnum) = (conrelid, num)
			JOIN pg_operator o ON o.oid = operator
		WHERE conparentid = 0 AND attcollation <> 0 AND oprleft = ulid
	LOOP
		RAISE WARNING 'foreign key "%" of table % refers to a ulid from a string', item.conname, item.rel USING
			DETAIL = 'Deleting from the referenced table will fail, and so will an upgrade to PostgreSQL 18.',
			HINT = format('Run: ALTER TABLE %s ALTER %I TYPE %s', item.rel, item.attname, ulid);
	END LOOP;

	-- With such a cast, a string beside a timestamptz could be a time or a ulid.
	FOR item IN
		SELECT castsource::regtype AS source, casttarget::regtype AS target FROM pg_cast
		WHERE castcontext = 'i' AND castsource = ANY ('{text, varchar, bpchar}'::regtype[])
			AND casttarget = ANY ('{timestamptz, timestamp, date}'::regtype[])
	LOOP
		RAISE WARNING 'the implicit cast from % to % conflicts with extension "ulid"', item.source, item.target USING
			DETAIL = format('Comparing %s with timestamp with time zone by <, <=, > or >= now fails with "operator is not unique".', item.source),
			HINT = 'Cast the string in such queries, or add the operators that the troubleshooting page of the manual gives.';
	END LOOP;
	PERFORM set_config('search_path', path, true);
END $$;
