-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION ulid UPDATE TO '1.1'" to load this file. \quit

-- This script runs as a superuser, with a schema on its search_path in which
-- others may have created objects.  So it replaces nothing, and each DO block
-- takes that schema off the path.  The schema's name is never written into a
-- function, because it can be changed.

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
	LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE
	SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
	schema constant text := (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'ulid');
	ulid constant text := schema || '.ulid';
	-- A domain has the output function of its base type.
	ulid_out constant oid := (SELECT typoutput FROM pg_type WHERE oid = ulid::regtype);
	convertible constant oid[] := '{uuid, text, varchar, bpchar, bytea}'::regtype[];
	start record;
	rels oid[];					-- with nums, the columns to convert
	nums smallint[];
	keys oid[];					-- the foreign keys that any of them is part of
	drop_defaults text[];
	set_defaults text[];
	obstacles text[];
	trial record;
BEGIN
	IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
		RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation);
	END IF;
	SELECT attnum, atttypid, typoutput INTO start FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
	WHERE attrelid = relation AND attname = column_name AND attnum > 0;
	IF NOT FOUND THEN
		RAISE undefined_column USING MESSAGE = format('column "%s" of table %s does not exist', column_name, relation);
	ELSIF start.atttypid <> ALL (convertible) AND start.typoutput <> ulid_out THEN
		RAISE datatype_mismatch USING
			MESSAGE = format('column "%s" of table %s has type %s', column_name, relation, start.atttypid::regtype),
			HINT = 'Only uuid, text, varchar, char(n) and bytea can be converted.';
	END IF;

	-- Follow foreign keys to the columns that refer, and inheritance both ways.
	WITH RECURSIVE reached (rel, num) AS (
		SELECT relation::oid, start.attnum
		UNION
		SELECT next.* FROM reached, LATERAL (
			SELECT conrelid, conkey[array_position(confkey, num)]
			FROM pg_depend JOIN pg_constraint c ON (classid, objid) = (c.tableoid, c.oid)
			WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, rel, num)
				AND confrelid = rel AND num = ANY (confkey)
			UNION ALL
			SELECT other.attrelid, other.attnum FROM pg_attribute own
				JOIN pg_inherits ON rel IN (inhparent, inhrelid)
				JOIN pg_attribute other ON other.attname = own.attname
					AND other.attrelid = CASE rel WHEN inhparent THEN inhrelid ELSE inhparent END
			WHERE (own.attrelid, own.attnum) = (rel, num)) next)
	SELECT array_agg(rel), array_agg(num) INTO rels, nums
	FROM reached JOIN pg_attribute ON (attrelid, attnum) = (rel, num) JOIN pg_type t ON t.oid = atttypid
	WHERE typoutput <> ulid_out;
	IF rels IS NULL THEN
		RETURN;
	END IF;

	keys := ARRAY(SELECT DISTINCT c.oid FROM unnest(rels, nums) m (rel, num)
		JOIN pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, rel, num)
		JOIN pg_constraint c ON (classid, objid) = (c.tableoid, c.oid) AND contype = 'f');

	-- What stands in the way, as far as the catalogs show
	obstacles := ARRAY(
		WITH member AS (
			SELECT a.*, pg_describe_object('pg_class'::regclass, rel, num) AS label
			FROM unnest(rels, nums) m (rel, num) JOIN pg_attribute a ON (attrelid, attnum) = (rel, num))
		SELECT format('%s has type %s', label, atttypid::regtype) FROM member WHERE atttypid <> ALL (convertible)
		UNION ALL
		SELECT label || ' is in the partition key' FROM member
			JOIN pg_depend ON (classid, objid, objsubid, deptype) = ('pg_class'::regclass, attrelid, attnum, 'i')
		UNION ALL
		SELECT format('%s uses %s', CASE
				WHEN rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, ev_class, 0)
				WHEN g.attnum > 0 THEN 'generated ' || pg_describe_object('pg_class'::regclass, adrelid, adnum)
				ELSE pg_describe_object(classid, objid, 0) END, label)
		FROM member m JOIN pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, attrelid, attnum)
			LEFT JOIN pg_rewrite r ON (classid, objid) = (r.tableoid, r.oid)
			LEFT JOIN pg_attrdef d ON (classid, objid) = (d.tableoid, d.oid)
			LEFT JOIN pg_attribute g ON (g.attrelid, g.attnum) = (adrelid, adnum) AND g.attgenerated <> ''
		WHERE g.attnum > 0 OR classid <> ALL ('{pg_class, pg_constraint, pg_attrdef, pg_statistic_ext}'::regclass[])
		UNION ALL
		SELECT format('%s refers to %s, which would keep its type',
			pg_describe_object(c.tableoid, c.oid, 0), pg_describe_object('pg_class'::regclass, confrelid, theirs))
		FROM unnest(keys) k JOIN pg_constraint c ON c.oid = k CROSS JOIN unnest(conkey, confkey) pair (ours, theirs)
			JOIN member m ON (m.attrelid, m.attnum) = (conrelid, ours)
			JOIN pg_attribute a ON (a.attrelid, a.attnum) = (confrelid, theirs) JOIN pg_type t ON t.oid = a.atttypid
		WHERE conparentid = 0 AND typoutput <> ulid_out
			AND NOT EXISTS (SELECT FROM member o WHERE (o.attrelid, o.attnum) = (confrelid, theirs))
		UNION ALL
		SELECT format('index %s has %s on %s', indexrelid::regclass,
			CASE WHEN coll <> attcollation THEN 'a collation' ELSE format('operator class %I', opcname) END, label)
		FROM member JOIN pg_index ON indrelid = attrelid
			JOIN unnest(indkey::smallint[], indclass::oid[], indcollation::oid[]) k (num, class, coll) ON num = attnum
			JOIN pg_opclass o ON o.oid = class
		WHERE coll <> attcollation OR NOT opcdefault
			OR opcmethod NOT IN (SELECT opcmethod FROM pg_opclass WHERE opcintype = ulid::regtype)
		UNION ALL
		-- This one would still parse, but see the id's upper-case text.
		SELECT format('%s matches %s against a pattern', pg_describe_object(c.tableoid, c.oid, 0), label)
		FROM member JOIN pg_constraint c ON conrelid = attrelid AND contype = 'c' AND coninhcount = 0
		WHERE strpos(replace(pg_get_expr(conbin, conrelid), '!~', '~'), format('(%I)::text ~', attname)) > 0);

	-- A default that draws random bits would give nonsense times, and so may any
	-- volatile one of a key.  Others, like the current tenant, mean something.
	WITH defaults AS (
		SELECT format('ALTER TABLE ONLY %s ALTER %I', rel::regclass, attname) AS prefix,
			pg_get_expr(adbin, rel) AS expression, timed, random,
			volatile AND EXISTS (SELECT FROM pg_index
					WHERE indrelid = rel AND indisunique AND indnkeyatts = 1 AND indkey[0] = num)
				AND NOT EXISTS (SELECT FROM pg_constraint
					WHERE conrelid = rel AND contype = 'f' AND num = ANY (conkey)) AS makes_keys
		FROM unnest(rels, nums) m (rel, num)
			JOIN pg_attribute ON (attrelid, attnum) = (rel, num)
			JOIN pg_attrdef ON (adrelid, adnum) = (rel, num),
			LATERAL (SELECT bool_or(provolatile = 'v'),
					bool_or(proname ~ '^(uuidv7|uuid_generate_v7|gen_.*ulid)$'),
					bool_or(proname ~ '^(random|gen_random_(uuid|bytes)|uuidv4|uuid_generate_v(1|1mc|4))$')
				FROM regexp_matches(adbin::text, ':funcid ([0-9]+)', 'g') hit JOIN pg_proc p ON p.oid = hit[1]::oid
			) calls (volatile, timed, random))
	SELECT array_agg(prefix || ' DROP DEFAULT;' ORDER BY prefix),
		array_agg(prefix || CASE WHEN (random OR makes_keys) AND NOT timed THEN format(' SET DEFAULT %s.gen_ulid();', schema)
			ELSE format(' SET DEFAULT (%s)::%s;', expression, ulid) END ORDER BY prefix)
	INTO drop_defaults, set_defaults FROM defaults;

	-- The server will parse these expressions again, for the new type.  Try that.
	FOR trial IN
		WITH tables AS (
			SELECT rel, string_agg(format('NULL::%s AS %I',
				CASE WHEN attnum = ANY (converted) THEN ulid ELSE format_type(atttypid, atttypmod) END, attname), ', ') AS columns
			FROM (SELECT rel, array_agg(num) AS converted FROM unnest(rels, nums) m (rel, num) GROUP BY rel) t
				JOIN pg_attribute ON attrelid = rel AND NOT attisdropped
			GROUP BY rel)
		SELECT pg_describe_object(class, object, 0) AS label, expression,
			format('SELECT %s FROM (SELECT %s OFFSET 0) %I LIMIT 0', expression, columns, relname) AS query
		FROM tables JOIN pg_class c ON c.oid = rel, LATERAL (
			SELECT tableoid, oid, pg_get_expr(conbin, rel) FROM pg_constraint WHERE conrelid = rel AND coninhcount = 0
			UNION ALL
			SELECT c.tableoid, indexrelid, unnest(ARRAY[pg_get_expr(indexprs, rel), pg_get_expr(indpred, rel)])
			FROM pg_index WHERE indrelid = rel
			UNION ALL
			SELECT tableoid, oid, pg_get_expr(stxexprs, rel) FROM pg_statistic_ext WHERE stxrelid = rel
		) e (class, object, expression)
	LOOP
		CONTINUE WHEN trial.expression IS NULL;
		BEGIN
			EXECUTE trial.query;
		EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception THEN
			obstacles := obstacles || format('%s would fail: %s', trial.label, SQLERRM);
		END;
	END LOOP;

	IF cardinality(obstacles) > 0 THEN
		RAISE dependent_objects_still_exist USING
			MESSAGE = format('cannot convert column "%s" of table %s to ulid', column_name, relation),
			DETAIL = (SELECT string_agg(DISTINCT o COLLATE "C", E'\n' ORDER BY o COLLATE "C") FROM unnest(obstacles) o),
			HINT = 'Drop or change these first, and create them again after the conversion.';
	END IF;

	RETURN QUERY
	WITH tables AS (
		-- A statement on a parent takes in its children.
		SELECT rel::regclass::text AS name,
			string_agg(format('ALTER %1$I TYPE %2$s USING %1$I::%2$s', attname, ulid), ', ' ORDER BY num) AS changes
		FROM unnest(rels, nums) m (rel, num) JOIN pg_attribute ON (attrelid, attnum) = (rel, num)
		WHERE attinhcount = 0 GROUP BY rel),
	foreign_keys AS (
		-- A partition's copy of a key is added first, where it has a name of its own to keep.
		SELECT c.conrelid::regclass AS rel, c.conname, c.conparentid = 0 AS is_root,
			pg_get_constraintdef(c.oid) AS definition, obj_description(c.oid, 'pg_constraint') AS comment,
			(SELECT count(*) FROM pg_partition_ancestors(c.conrelid)) AS depth
		FROM unnest(keys) k JOIN pg_constraint c ON c.oid = k LEFT JOIN pg_constraint p ON p.oid = c.conparentid
		WHERE p.oid IS NULL OR (p.conname <> c.conname AND p.confrelid = c.confrelid AND p.conrelid <> c.conrelid
			AND NOT EXISTS (SELECT FROM pg_constraint g WHERE g.oid = p.conparentid AND g.confrelid <> c.confrelid)))
	SELECT statement FROM (
		SELECT 1, 0, 'BEGIN;'
		UNION ALL SELECT 2, 0, format('LOCK TABLE %s;', string_agg(name, ', ' ORDER BY name <> relation::text, name COLLATE "C")) FROM tables
		UNION ALL SELECT 3, 0, format('ALTER TABLE %s DROP CONSTRAINT %I;', rel, conname) FROM foreign_keys WHERE is_root
		UNION ALL SELECT 4, 0, unnest(drop_defaults)
		UNION ALL SELECT 5, 0, format('ALTER TABLE %s %s;', name, changes) FROM tables
		UNION ALL SELECT 6, 0, unnest(set_defaults)
		UNION ALL SELECT 7, -depth, format('ALTER TABLE %s ADD CONSTRAINT %I %s;', rel, conname, definition) FROM foreign_keys
		UNION ALL SELECT 8, 0, format('COMMENT ON CONSTRAINT %I ON %s IS %L;', conname, rel, comment)
			FROM foreign_keys WHERE comment IS NOT NULL
		UNION ALL SELECT 9, 0, 'COMMIT;'
		UNION ALL SELECT 10, 0, format('ANALYZE %s;', name) FROM tables
	) steps (step, rank, statement)
	ORDER BY step, rank, statement COLLATE "C";
END $$;
COMMENT ON FUNCTION ulid_conversion_sql(regclass, name) IS
	'the statements that turn a key, and all that refers to it, into ulid';

--
-- Foreign keys from a string to a ulid
--
-- Before 18 the server accepts one, because of the implicit cast.  Every DELETE
-- from the referenced table then fails, and 18 will not restore it.  Dumps that
-- have one must still restore, so this can only warn.
--

CREATE FUNCTION ulid_warn_of_string_keys() RETURNS event_trigger
	LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
	SET search_path = pg_catalog, pg_temp
	SET jit = off
AS $$
DECLARE
	key record;
BEGIN
	-- A key's triggers lead to it from either table, through an index.
	FOR key IN
		SELECT DISTINCT conname, conrelid::regclass AS rel, attname, extnamespace::regnamespace AS schema
		FROM pg_constraint c CROSS JOIN unnest(conkey, conpfeqop) k (num, operator)
			JOIN pg_attribute ON (attrelid, attnum) = (conrelid, num)
			JOIN pg_operator o ON o.oid = operator
			JOIN pg_type t ON t.oid = oprleft AND typname = 'ulid'
			JOIN pg_extension ON extname = 'ulid' AND extnamespace = typnamespace
		WHERE conparentid = 0 AND attcollation <> 0 AND c.oid = ANY (ARRAY(
			SELECT tgconstraint FROM pg_trigger WHERE tgrelid = ANY (ARRAY(
				SELECT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass))))
	LOOP
		RAISE WARNING 'foreign key "%" of table % refers to a ulid from a string', key.conname, key.rel USING
			DETAIL = 'Deleting from the referenced table will fail, and so will an upgrade to PostgreSQL 18.',
			HINT = format('Run: ALTER TABLE %s ALTER %I TYPE %s.ulid', key.rel, key.attname, key.schema);
	END LOOP;
EXCEPTION WHEN OTHERS THEN
	NULL;						-- a warning is never worth a failed statement
END $$;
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
