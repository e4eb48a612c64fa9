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
