-- complain if script is sourced in psql, rather than via CREATE EXTENSION
\echo Use "CREATE EXTENSION ulid" to load this file. \quit

--
-- The type
--

CREATE TYPE ulid;

CREATE FUNCTION ulid_in(cstring) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_in(cstring) IS 'text input';

CREATE FUNCTION ulid_out(ulid) RETURNS cstring
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_out(ulid) IS 'text output';

CREATE FUNCTION ulid_recv(internal) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_recv(internal) IS 'binary input';

CREATE FUNCTION ulid_send(ulid) RETURNS bytea
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_send(ulid) IS 'binary output';

CREATE TYPE ulid (
	INPUT = ulid_in, OUTPUT = ulid_out, RECEIVE = ulid_recv, SEND = ulid_send,
	INTERNALLENGTH = 16, ALIGNMENT = char, STORAGE = plain, CATEGORY = 'U'
);
COMMENT ON TYPE ulid IS '128-bit identifier that sorts by creation time';

CREATE FUNCTION ulid_is_valid(text) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_is_valid(text) IS
	'would this string be accepted as a ulid?';

--
-- Generators
--
-- A parallel worker would start a sequence of its own, so the per-backend
-- forms are restricted to the leader.
--

CREATE FUNCTION gen_ulid() RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gen_ulid() IS 'the current time and 80 random bits';

CREATE FUNCTION gen_ulid(timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME', 'gen_ulid_at'
	LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gen_ulid(timestamptz) IS
	'the given time and 80 random bits';

CREATE FUNCTION gen_monotonic_ulid() RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION gen_monotonic_ulid() IS
	'an id above every earlier one from this function in this backend';

CREATE FUNCTION gen_monotonic_ulid(timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME', 'gen_monotonic_ulid_at'
	LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION gen_monotonic_ulid(timestamptz) IS
	'an id for the given time; the last one plus 1 if the millisecond repeats';

CREATE FUNCTION gen_shared_monotonic_ulid() RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gen_shared_monotonic_ulid() IS
	'an id above every earlier one from this function since the server started';

--
-- Parts
--

CREATE FUNCTION make_ulid(timestamptz, bytea) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION make_ulid(timestamptz, bytea) IS
	'the id made of a time and 10 bytes';

CREATE FUNCTION ulid_min(timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_min(timestamptz) IS 'lowest id of that millisecond';

CREATE FUNCTION ulid_max(timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_max(timestamptz) IS 'highest id of that millisecond';

CREATE FUNCTION ulid_epoch_ms(ulid) RETURNS bigint
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_epoch_ms(ulid) IS
	'the time, in milliseconds since 1970';

CREATE FUNCTION ulid_randomness(ulid) RETURNS bytea
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_randomness(ulid) IS 'the last 10 bytes';

--
-- Casts
--
-- Only strings become a ulid implicitly, which lets a driver bind a string and
-- still use the index.  An implicit cast out of ulid would turn lookups into
-- table scans, and one from uuid would hide mistakes on plain uuid columns.
-- The assignment casts to string types are the server's own.
--

CREATE FUNCTION ulid_from_text_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_from_text_support(internal) IS
	'planner support for the casts from strings';

CREATE FUNCTION ulid_from_text(text) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE SUPPORT ulid_from_text_support;
COMMENT ON FUNCTION ulid_from_text(text) IS 'convert text to ulid';

CREATE FUNCTION ulid_from_bpchar(bpchar) RETURNS ulid
	AS 'MODULE_PATHNAME', 'ulid_from_text'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE SUPPORT ulid_from_text_support;
COMMENT ON FUNCTION ulid_from_bpchar(bpchar) IS 'convert char(n) to ulid';

CREATE FUNCTION ulid_to_uuid(ulid) RETURNS uuid
	AS 'MODULE_PATHNAME', 'ulid_same_bytes'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_to_uuid(ulid) IS 'the uuid with the same bytes';

CREATE FUNCTION ulid_from_uuid(uuid) RETURNS ulid
	AS 'MODULE_PATHNAME', 'ulid_same_bytes'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_from_uuid(uuid) IS 'the ulid with the same bytes';

CREATE FUNCTION ulid_to_bytea(ulid) RETURNS bytea
	AS 'MODULE_PATHNAME', 'ulid_send'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_to_bytea(ulid) IS 'the 16 bytes';

CREATE FUNCTION ulid_from_bytea(bytea) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_from_bytea(bytea) IS 'the ulid with these 16 bytes';

CREATE FUNCTION ulid_to_timestamptz(ulid) RETURNS timestamptz
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_to_timestamptz(ulid) IS 'the time in the id';

CREATE FUNCTION timestamptz_to_ulid(timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME', 'ulid_min'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION timestamptz_to_ulid(timestamptz) IS
	'lowest id of that millisecond';

CREATE FUNCTION ulid_to_timestamp(ulid) RETURNS timestamp
	AS 'MODULE_PATHNAME', 'ulid_to_timestamptz'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_to_timestamp(ulid) IS 'the time in the id, in UTC';

CREATE FUNCTION timestamp_to_ulid(timestamp) RETURNS ulid
	AS 'MODULE_PATHNAME', 'ulid_min'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION timestamp_to_ulid(timestamp) IS
	'lowest id of that millisecond, taken as UTC';

CREATE CAST (text AS ulid) WITH FUNCTION ulid_from_text(text) AS IMPLICIT;
COMMENT ON CAST (text AS ulid) IS 'parse a ULID or UUID';

CREATE CAST (varchar AS ulid) WITH FUNCTION ulid_from_text(text) AS IMPLICIT;
COMMENT ON CAST (varchar AS ulid) IS 'parse a ULID or UUID';

CREATE CAST (bpchar AS ulid) WITH FUNCTION ulid_from_bpchar(bpchar) AS IMPLICIT;
COMMENT ON CAST (bpchar AS ulid) IS 'parse a ULID or UUID';

-- Without a function, ALTER COLUMN ... TYPE rewrites no table.
CREATE CAST (ulid AS uuid) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (ulid AS uuid) IS 'the same bytes';

CREATE CAST (uuid AS ulid) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (uuid AS ulid) IS 'the same bytes';

CREATE CAST (ulid AS bytea) WITH FUNCTION ulid_to_bytea(ulid);
COMMENT ON CAST (ulid AS bytea) IS 'the same bytes';

CREATE CAST (bytea AS ulid) WITH FUNCTION ulid_from_bytea(bytea);
COMMENT ON CAST (bytea AS ulid) IS 'the same bytes, exactly 16';

CREATE CAST (ulid AS timestamptz) WITH FUNCTION ulid_to_timestamptz(ulid);
COMMENT ON CAST (ulid AS timestamptz) IS 'the time in the id';

CREATE CAST (timestamptz AS ulid) WITH FUNCTION timestamptz_to_ulid(timestamptz);
COMMENT ON CAST (timestamptz AS ulid) IS 'lowest id of that millisecond';

CREATE CAST (ulid AS timestamp) WITH FUNCTION ulid_to_timestamp(ulid);
COMMENT ON CAST (ulid AS timestamp) IS 'the time in the id, in UTC';

CREATE CAST (timestamp AS ulid) WITH FUNCTION timestamp_to_ulid(timestamp);
COMMENT ON CAST (timestamp AS ulid) IS
	'lowest id of that millisecond, taken as UTC';

--
-- Comparison
--
-- All operators are in pg_catalog.  A dump has no way to qualify the operator
-- in JOIN USING, IS DISTINCT FROM, NULLIF, a simple CASE or a row comparison,
-- and it is restored with an empty search_path.
--
-- Without LEAKPROOF, row security would turn key lookups into table scans.
--

CREATE FUNCTION ulid_eq(ulid, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_eq(ulid, ulid) IS 'implementation of = operator';

CREATE FUNCTION ulid_ne(ulid, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_ne(ulid, ulid) IS 'implementation of <> operator';

CREATE FUNCTION ulid_lt(ulid, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_lt(ulid, ulid) IS 'implementation of < operator';

CREATE FUNCTION ulid_le(ulid, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_le(ulid, ulid) IS 'implementation of <= operator';

CREATE FUNCTION ulid_gt(ulid, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_gt(ulid, ulid) IS 'implementation of > operator';

CREATE FUNCTION ulid_ge(ulid, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_ge(ulid, ulid) IS 'implementation of >= operator';

CREATE FUNCTION ulid_cmp(ulid, ulid) RETURNS integer
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_cmp(ulid, ulid) IS 'less-equal-greater';

CREATE FUNCTION ulid_ineq_sel(internal, oid, internal, integer) RETURNS float8
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_ineq_sel(internal, oid, internal, integer) IS
	'restriction selectivity of <, <=, > and >=';

CREATE OPERATOR pg_catalog.= (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_eq,
	COMMUTATOR = OPERATOR(pg_catalog.=), NEGATOR = OPERATOR(pg_catalog.<>),
	RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);
COMMENT ON OPERATOR pg_catalog.= (ulid, ulid) IS 'equal';

CREATE OPERATOR pg_catalog.<> (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_ne,
	COMMUTATOR = OPERATOR(pg_catalog.<>), NEGATOR = OPERATOR(pg_catalog.=),
	RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR pg_catalog.<> (ulid, ulid) IS 'not equal';

CREATE OPERATOR pg_catalog.< (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_lt,
	COMMUTATOR = OPERATOR(pg_catalog.>), NEGATOR = OPERATOR(pg_catalog.>=),
	RESTRICT = ulid_ineq_sel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR pg_catalog.< (ulid, ulid) IS 'less than';

CREATE OPERATOR pg_catalog.<= (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_le,
	COMMUTATOR = OPERATOR(pg_catalog.>=), NEGATOR = OPERATOR(pg_catalog.>),
	RESTRICT = ulid_ineq_sel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR pg_catalog.<= (ulid, ulid) IS 'less than or equal';

CREATE OPERATOR pg_catalog.> (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_gt,
	COMMUTATOR = OPERATOR(pg_catalog.<), NEGATOR = OPERATOR(pg_catalog.<=),
	RESTRICT = ulid_ineq_sel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR pg_catalog.> (ulid, ulid) IS 'greater than';

CREATE OPERATOR pg_catalog.>= (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_ge,
	COMMUTATOR = OPERATOR(pg_catalog.<=), NEGATOR = OPERATOR(pg_catalog.<),
	RESTRICT = ulid_ineq_sel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR pg_catalog.>= (ulid, ulid) IS 'greater than or equal';

--
-- Aggregates
--

CREATE FUNCTION ulid_smaller(ulid, ulid) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_smaller(ulid, ulid) IS 'smaller of two';

CREATE FUNCTION ulid_larger(ulid, ulid) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_larger(ulid, ulid) IS 'larger of two';

CREATE AGGREGATE min(ulid) (
	STYPE = ulid, SFUNC = ulid_smaller, COMBINEFUNC = ulid_smaller,
	SORTOP = OPERATOR(pg_catalog.<), PARALLEL = SAFE
);
COMMENT ON AGGREGATE min(ulid) IS 'lowest of all input values';

CREATE AGGREGATE max(ulid) (
	STYPE = ulid, SFUNC = ulid_larger, COMBINEFUNC = ulid_larger,
	SORTOP = OPERATOR(pg_catalog.>), PARALLEL = SAFE
);
COMMENT ON AGGREGATE max(ulid) IS 'highest of all input values';

--
-- btree and hash
--

CREATE FUNCTION ulid_sortsupport(internal) RETURNS void
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_sortsupport(internal) IS 'sort support';

CREATE FUNCTION ulid_hash(ulid) RETURNS integer
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash(ulid) IS 'hash, the same as uuid_hash';

CREATE FUNCTION ulid_hash_extended(ulid, bigint) RETURNS bigint
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash_extended(ulid, bigint) IS
	'hash, the same as uuid_hash_extended';

CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING btree AS
	OPERATOR 1 <,
	OPERATOR 2 <=,
	OPERATOR 3 =,
	OPERATOR 4 >=,
	OPERATOR 5 >,
	FUNCTION 1 ulid_cmp(ulid, ulid),
	FUNCTION 2 ulid_sortsupport(internal),
	FUNCTION 4 btequalimage(oid);
COMMENT ON OPERATOR CLASS ulid_ops USING btree IS
	'ulids in byte order';
COMMENT ON OPERATOR FAMILY ulid_ops USING btree IS
	'ulids in byte order';

CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING hash AS
	OPERATOR 1 =,
	FUNCTION 1 ulid_hash(ulid),
	FUNCTION 2 ulid_hash_extended(ulid, bigint);
COMMENT ON OPERATOR CLASS ulid_ops USING hash IS
	'ulids, hashed as uuids are';
COMMENT ON OPERATOR FAMILY ulid_ops USING hash IS
	'ulids, hashed as uuids are';

--
-- Comparing with time
--
-- The planner rewrites these operators as calls of the four bound functions.
-- postgres_fdw sends those names to other servers, so they can never change.
--

CREATE FUNCTION ulid_before_min(timestamptz, boolean) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_before_min(timestamptz, boolean) IS
	'lowest id before the time, or at it if the flag is true';

CREATE FUNCTION ulid_before_max(timestamptz, boolean) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_before_max(timestamptz, boolean) IS
	'highest id before the time, or at it if the flag is true';

CREATE FUNCTION ulid_after_min(timestamptz, boolean) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_after_min(timestamptz, boolean) IS
	'lowest id after the time, or at it if the flag is true';

CREATE FUNCTION ulid_after_max(timestamptz, boolean) RETURNS ulid
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF;
COMMENT ON FUNCTION ulid_after_max(timestamptz, boolean) IS
	'highest id after the time, or at it if the flag is true';

CREATE FUNCTION ulid_time_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_time_support(internal) IS
	'planner support for comparisons with time';

CREATE FUNCTION ulid_lt_timestamptz(ulid, timestamptz) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION ulid_lt_timestamptz(ulid, timestamptz) IS
	'implementation of < operator';

CREATE FUNCTION ulid_le_timestamptz(ulid, timestamptz) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION ulid_le_timestamptz(ulid, timestamptz) IS
	'implementation of <= operator';

CREATE FUNCTION ulid_gt_timestamptz(ulid, timestamptz) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION ulid_gt_timestamptz(ulid, timestamptz) IS
	'implementation of > operator';

CREATE FUNCTION ulid_ge_timestamptz(ulid, timestamptz) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION ulid_ge_timestamptz(ulid, timestamptz) IS
	'implementation of >= operator';

CREATE FUNCTION timestamptz_lt_ulid(timestamptz, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION timestamptz_lt_ulid(timestamptz, ulid) IS
	'implementation of < operator';

CREATE FUNCTION timestamptz_le_ulid(timestamptz, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION timestamptz_le_ulid(timestamptz, ulid) IS
	'implementation of <= operator';

CREATE FUNCTION timestamptz_gt_ulid(timestamptz, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION timestamptz_gt_ulid(timestamptz, ulid) IS
	'implementation of > operator';

CREATE FUNCTION timestamptz_ge_ulid(timestamptz, ulid) RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF SUPPORT ulid_time_support;
COMMENT ON FUNCTION timestamptz_ge_ulid(timestamptz, ulid) IS
	'implementation of >= operator';

CREATE OPERATOR pg_catalog.< (
	LEFTARG = ulid, RIGHTARG = timestamptz, FUNCTION = ulid_lt_timestamptz,
	COMMUTATOR = OPERATOR(pg_catalog.>), NEGATOR = OPERATOR(pg_catalog.>=),
	RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR pg_catalog.< (ulid, timestamptz) IS 'earlier than';

CREATE OPERATOR pg_catalog.<= (
	LEFTARG = ulid, RIGHTARG = timestamptz, FUNCTION = ulid_le_timestamptz,
	COMMUTATOR = OPERATOR(pg_catalog.>=), NEGATOR = OPERATOR(pg_catalog.>),
	RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR pg_catalog.<= (ulid, timestamptz) IS 'no later than';

CREATE OPERATOR pg_catalog.> (
	LEFTARG = ulid, RIGHTARG = timestamptz, FUNCTION = ulid_gt_timestamptz,
	COMMUTATOR = OPERATOR(pg_catalog.<), NEGATOR = OPERATOR(pg_catalog.<=),
	RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR pg_catalog.> (ulid, timestamptz) IS 'later than';

CREATE OPERATOR pg_catalog.>= (
	LEFTARG = ulid, RIGHTARG = timestamptz, FUNCTION = ulid_ge_timestamptz,
	COMMUTATOR = OPERATOR(pg_catalog.<=), NEGATOR = OPERATOR(pg_catalog.<),
	RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR pg_catalog.>= (ulid, timestamptz) IS 'no earlier than';

CREATE OPERATOR pg_catalog.< (
	LEFTARG = timestamptz, RIGHTARG = ulid, FUNCTION = timestamptz_lt_ulid,
	COMMUTATOR = OPERATOR(pg_catalog.>), NEGATOR = OPERATOR(pg_catalog.>=),
	RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR pg_catalog.< (timestamptz, ulid) IS 'earlier than';

CREATE OPERATOR pg_catalog.<= (
	LEFTARG = timestamptz, RIGHTARG = ulid, FUNCTION = timestamptz_le_ulid,
	COMMUTATOR = OPERATOR(pg_catalog.>=), NEGATOR = OPERATOR(pg_catalog.>),
	RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR pg_catalog.<= (timestamptz, ulid) IS 'no later than';

CREATE OPERATOR pg_catalog.> (
	LEFTARG = timestamptz, RIGHTARG = ulid, FUNCTION = timestamptz_gt_ulid,
	COMMUTATOR = OPERATOR(pg_catalog.<), NEGATOR = OPERATOR(pg_catalog.<=),
	RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR pg_catalog.> (timestamptz, ulid) IS 'later than';

CREATE OPERATOR pg_catalog.>= (
	LEFTARG = timestamptz, RIGHTARG = ulid, FUNCTION = timestamptz_ge_ulid,
	COMMUTATOR = OPERATOR(pg_catalog.<=), NEGATOR = OPERATOR(pg_catalog.<),
	RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR pg_catalog.>= (timestamptz, ulid) IS 'no earlier than';

--
-- BRIN, from the server's own parts
--

CREATE OPERATOR CLASS ulid_minmax_ops DEFAULT FOR TYPE ulid USING brin AS
	OPERATOR 1 <,
	OPERATOR 2 <=,
	OPERATOR 3 =,
	OPERATOR 4 >=,
	OPERATOR 5 >,
	FUNCTION 1 brin_minmax_opcinfo(internal),
	FUNCTION 2 brin_minmax_add_value(internal, internal, internal, internal),
	FUNCTION 3 brin_minmax_consistent(internal, internal, internal),
	FUNCTION 4 brin_minmax_union(internal, internal, internal);
COMMENT ON OPERATOR CLASS ulid_minmax_ops USING brin IS
	'one range of ulids for each block range';
COMMENT ON OPERATOR FAMILY ulid_minmax_ops USING brin IS
	'one range of ulids for each block range';

CREATE OPERATOR CLASS ulid_minmax_multi_ops FOR TYPE ulid USING brin AS
	OPERATOR 1 <,
	OPERATOR 2 <=,
	OPERATOR 3 =,
	OPERATOR 4 >=,
	OPERATOR 5 >,
	FUNCTION 1 brin_minmax_multi_opcinfo(internal),
	FUNCTION 2 brin_minmax_multi_add_value(internal, internal, internal, internal),
	FUNCTION 3 brin_minmax_multi_consistent(internal, internal, internal, integer),
	FUNCTION 4 brin_minmax_multi_union(internal, internal, internal),
	FUNCTION 5 brin_minmax_multi_options(internal),
	FUNCTION 11 brin_minmax_multi_distance_uuid(internal, internal);
COMMENT ON OPERATOR CLASS ulid_minmax_multi_ops USING brin IS
	'several ranges of ulids for each block range';
COMMENT ON OPERATOR FAMILY ulid_minmax_multi_ops USING brin IS
	'several ranges of ulids for each block range';

CREATE OPERATOR CLASS ulid_bloom_ops FOR TYPE ulid USING brin AS
	OPERATOR 1 =,
	FUNCTION 1 brin_bloom_opcinfo(internal),
	FUNCTION 2 brin_bloom_add_value(internal, internal, internal, internal),
	FUNCTION 3 brin_bloom_consistent(internal, internal, internal, integer),
	FUNCTION 4 brin_bloom_union(internal, internal, internal),
	FUNCTION 5 brin_bloom_options(internal),
	FUNCTION 11 ulid_hash(ulid);
COMMENT ON OPERATOR CLASS ulid_bloom_ops USING brin IS
	'a Bloom filter of ulids for each block range';
COMMENT ON OPERATOR FAMILY ulid_bloom_ops USING brin IS
	'a Bloom filter of ulids for each block range';

--
-- GiST
--
-- The strategy numbers are the standard ones of stratnum.h, which the server
-- can translate for WITHOUT OVERLAPS.
--

CREATE FUNCTION ulid_gist_consistent(internal, ulid, smallint, oid, internal)
	RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gist_consistent(internal, ulid, smallint, oid, internal) IS
	'GiST support';

CREATE FUNCTION ulid_gist_union(internal, internal) RETURNS bytea
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gist_union(internal, internal) IS 'GiST support';

CREATE FUNCTION ulid_gist_compress(internal) RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gist_compress(internal) IS 'GiST support';

CREATE FUNCTION ulid_gist_penalty(internal, internal, internal) RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gist_penalty(internal, internal, internal) IS
	'GiST support';

CREATE FUNCTION ulid_gist_picksplit(internal, internal) RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gist_picksplit(internal, internal) IS 'GiST support';

CREATE FUNCTION ulid_gist_same(bytea, bytea, internal) RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gist_same(bytea, bytea, internal) IS 'GiST support';

CREATE FUNCTION ulid_gist_fetch(internal) RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gist_fetch(internal) IS 'GiST support';

CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING gist AS
	OPERATOR 18 =,
	OPERATOR 19 <>,
	OPERATOR 20 <,
	OPERATOR 21 <=,
	OPERATOR 22 >,
	OPERATOR 23 >=,
	FUNCTION 1 ulid_gist_consistent(internal, ulid, smallint, oid, internal),
	FUNCTION 2 ulid_gist_union(internal, internal),
	FUNCTION 3 ulid_gist_compress(internal),
	FUNCTION 5 ulid_gist_penalty(internal, internal, internal),
	FUNCTION 6 ulid_gist_picksplit(internal, internal),
	FUNCTION 7 ulid_gist_same(bytea, bytea, internal),
	FUNCTION 9 ulid_gist_fetch(internal),
	FUNCTION 11 bytea_sortsupport(internal),
	STORAGE bytea;
COMMENT ON OPERATOR CLASS ulid_ops USING gist IS
	'ulids in exclusion constraints and multicolumn GiST indexes';
COMMENT ON OPERATOR FAMILY ulid_ops USING gist IS
	'ulids in exclusion constraints and multicolumn GiST indexes';

--
-- GIN
--

CREATE FUNCTION ulid_gin_extract_value(ulid, internal) RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gin_extract_value(ulid, internal) IS 'GIN support';

CREATE FUNCTION ulid_gin_extract_query(ulid, internal, smallint, internal, internal)
	RETURNS internal
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gin_extract_query(ulid, internal, smallint, internal, internal) IS
	'GIN support';

CREATE FUNCTION ulid_gin_consistent(internal, smallint, ulid, integer, internal, internal)
	RETURNS boolean
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gin_consistent(internal, smallint, ulid, integer, internal, internal) IS
	'GIN support';

CREATE FUNCTION ulid_gin_compare_partial(ulid, ulid, smallint, internal)
	RETURNS integer
	AS 'MODULE_PATHNAME'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gin_compare_partial(ulid, ulid, smallint, internal) IS
	'GIN support';

CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING gin AS
	OPERATOR 1 <,
	OPERATOR 2 <=,
	OPERATOR 3 =,
	OPERATOR 4 >=,
	OPERATOR 5 >,
	FUNCTION 1 ulid_cmp(ulid, ulid),
	FUNCTION 2 ulid_gin_extract_value(ulid, internal),
	FUNCTION 3 ulid_gin_extract_query(ulid, internal, smallint, internal, internal),
	FUNCTION 4 ulid_gin_consistent(internal, smallint, ulid, integer, internal, internal),
	FUNCTION 5 ulid_gin_compare_partial(ulid, ulid, smallint, internal);
COMMENT ON OPERATOR CLASS ulid_ops USING gin IS
	'ulids in multicolumn GIN indexes';
COMMENT ON OPERATOR FAMILY ulid_ops USING gin IS
	'ulids in multicolumn GIN indexes';

--
-- What only newer servers offer: skip scans, and WITHOUT OVERLAPS
--
-- pg_upgrade does not run this script; docs/operations.md has the statements
-- for a database that it carries over.
--

DO $$
BEGIN
	IF pg_catalog.to_regprocedure('pg_catalog.uuid_skipsupport(internal)') IS NOT NULL THEN
		ALTER OPERATOR FAMILY ulid_ops USING btree
			ADD FUNCTION 6 (ulid, ulid) uuid_skipsupport(internal);
	END IF;
	IF pg_catalog.to_regprocedure('pg_catalog.gist_translate_cmptype_common(integer)') IS NOT NULL THEN
		ALTER OPERATOR FAMILY ulid_ops USING gist
			ADD FUNCTION 12 ("any", "any") gist_translate_cmptype_common(integer);
	END IF;
END $$;
