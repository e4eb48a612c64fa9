-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION ulid UPDATE TO '1.4'" to load this file. \quit

-- This script runs as a superuser, with a schema on its search_path in which
-- others may have created objects.  So it replaces only what the extension owns
-- already, and names every function with its exact argument types.

--
-- Skip scans and WITHOUT OVERLAPS, for a database that pg_upgrade brought from
-- a server without them.  That can happen after any release, so each update
-- script has this step.
--

DO $$
DECLARE
	path pg_catalog.text := pg_catalog.current_setting('search_path');
	statement pg_catalog.text;
BEGIN
	SET LOCAL search_path = pg_catalog, pg_temp;
	FOR statement IN
		SELECT format(
			'ALTER OPERATOR FAMILY %s.ulid_ops USING %s '
			'ADD FUNCTION %s (%s, %4$s) %s',
			extnamespace::regnamespace, method, number,
			coalesce(operand, extnamespace::regnamespace || '.ulid'), signature)
		FROM (VALUES
			('btree', 6, NULL, 'uuid_skipsupport(internal)'),
			('gist', 12, '"any"', 'gist_translate_cmptype_common(integer)')
		) wanted (method, number, operand, signature)
			JOIN pg_extension ON extname = 'ulid'
			JOIN pg_am am ON amname = method
			JOIN pg_opfamily f ON opfmethod = am.oid
				AND opfname = 'ulid_ops' AND opfnamespace = extnamespace
		WHERE to_regprocedure(signature) IS NOT NULL AND NOT EXISTS (
			SELECT FROM pg_amproc
			WHERE amprocfamily = f.oid AND amprocnum = number)
	LOOP
		EXECUTE statement;
	END LOOP;
	PERFORM set_config('search_path', path, true);
END $$;

--
-- The event trigger
--

-- ALTER TYPE reaches the columns of typed tables, and ALTER FOREIGN TABLE those
-- of its children.  A trigger's tags cannot be altered, so it is made again.
DROP EVENT TRIGGER ulid_warn_of_string_keys;
CREATE EVENT TRIGGER ulid_warn_of_string_keys ON ddl_command_end
	WHEN TAG IN ('CREATE TABLE', 'CREATE SCHEMA',
		'ALTER TABLE', 'ALTER FOREIGN TABLE', 'ALTER TYPE')
	EXECUTE FUNCTION ulid_warn_of_string_keys();
COMMENT ON EVENT TRIGGER ulid_warn_of_string_keys IS
	'refuse a foreign key from a string to a ulid, and a generated time that is out of date';
ALTER EVENT TRIGGER ulid_warn_of_string_keys ENABLE ALWAYS;

--
-- min() and max() of ulid_lower
--
-- The server looks a transition function up by the types of the state and the
-- input.  Version 1.3 had no exact match for those, so a user's function of the
-- same name could get in the way.
--

CREATE FUNCTION ulid_lower_smaller(ulid, ulid_lower) RETURNS ulid
	AS 'MODULE_PATHNAME', 'ulid_smaller'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_smaller(ulid, ulid_lower) IS 'smaller of two';

CREATE FUNCTION ulid_lower_larger(ulid, ulid_lower) RETURNS ulid
	AS 'MODULE_PATHNAME', 'ulid_larger'
	LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lower_larger(ulid, ulid_lower) IS 'larger of two';

-- These can have no SORTOP, which would have to take this very type.
CREATE OR REPLACE AGGREGATE min(ulid_lower) (
	STYPE = ulid, SFUNC = ulid_lower_smaller, COMBINEFUNC = ulid_smaller,
	FINALFUNC = ulid_lower_from, PARALLEL = SAFE
);
COMMENT ON AGGREGATE min(ulid_lower) IS 'lowest id';

CREATE OR REPLACE AGGREGATE max(ulid_lower) (
	STYPE = ulid, SFUNC = ulid_lower_larger, COMBINEFUNC = ulid_larger,
	FINALFUNC = ulid_lower_from, PARALLEL = SAFE
);
COMMENT ON AGGREGATE max(ulid_lower) IS 'highest id';

--
-- A feed's lease becomes the user's own sequence
--
-- Version 1.3 gave every database the sequence, as a member of the extension.
-- A database that comes from 1.2 has none, unless its user has made one.
--

DO $$
DECLARE
	path pg_catalog.text := pg_catalog.current_setting('search_path');
	home pg_catalog.regnamespace;
	lease_name pg_catalog.text;
	lease pg_catalog.oid;
	has_feed pg_catalog.bool;
BEGIN
	SET LOCAL search_path = pg_catalog, pg_temp;
	SELECT extnamespace INTO home FROM pg_extension WHERE extname = 'ulid';
	lease_name := format('%s.ulid_feed_lease', home);
	IF home = 'pg_catalog'::regnamespace THEN
		lease_name := 'public.ulid_feed_lease';
	END IF;
	lease := to_regclass(lease_name);

	has_feed := EXISTS (
		SELECT FROM pg_proc p
			JOIN pg_depend d ON (d.refclassid, d.refobjid) = (p.tableoid, p.oid)
		WHERE p.pronamespace = home AND p.proname IN
			('gen_feed_ulid', 'ulid_feed_horizon', 'ulid_feed_guard'));

	IF lease IS NULL AND has_feed THEN
		EXECUTE format('CREATE SEQUENCE %s MINVALUE 0', lease_name);
		lease := to_regclass(lease_name);
	END IF;

	IF EXISTS (
		SELECT FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
		WHERE d.classid = 'pg_class'::regclass AND d.objid = lease
			AND d.deptype = 'e' AND e.extname = 'ulid')
	THEN
		-- This waits for open writers and keeps new ones out, so that a feed
		-- cannot be used for the first time between the test and the drop.
		EXECUTE format('ALTER SEQUENCE %s OWNER TO %s', lease_name,
			(SELECT datdba::regrole FROM pg_database
				WHERE datname = current_database()));

		-- PUBLIC keeps its SELECT, on which a backup's role may rely.  A REVOKE
		-- in this script records initial privileges, which would spoil dumps.
		-- Leaving the extension erases those, so it has to come second.
		EXECUTE format('REVOKE ALL ON %s FROM pg_database_owner', lease_name);
		EXECUTE format('ALTER EXTENSION ulid DROP SEQUENCE %s', lease_name);

		IF has_feed OR pg_sequence_last_value(lease) IS NOT NULL OR EXISTS (
			SELECT FROM pg_depend
			WHERE refclassid = 'pg_class'::regclass AND refobjid = lease)
		THEN
			EXECUTE format('COMMENT ON SEQUENCE %s IS NULL', lease_name);
		ELSE
			EXECUTE format('DROP SEQUENCE %s', lease_name);
		END IF;
	END IF;
	PERFORM set_config('search_path', path, true);
END $$;

--
-- Converting
--

-- It looks a table up by its caller's search_path.
ALTER FUNCTION ulid_migration_sql(text[], regtype, boolean, boolean) RESET search_path;
COMMENT ON FUNCTION ulid_migration_sql(text[], regtype, boolean, boolean) IS
	'the statement that turns columns, and all that refers to them, into ids';
COMMENT ON FUNCTION ulid_conversion_sql(regclass, name) IS
	'the statement that turns a key, and all that refers to it, into ulid';

-- Not strict, because a NULL would look like a schema with no ids.
CREATE FUNCTION ulid_survey(schema regnamespace)
	RETURNS TABLE (name text, sampled bigint, ids bigint, to_type regtype, finding text)
	AS 'MODULE_PATHNAME'
	LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION ulid_survey(regnamespace) IS
	'the columns of a schema that hold ids, and whether each can be converted';
