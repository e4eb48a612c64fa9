--
-- What the extension declares
--
CREATE TEMP VIEW members AS
SELECT classid, objid FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ulid');

SELECT amname, opcname, opcdefault, amvalidate(c.oid)
FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod
WHERE opcintype = 'ulid'::regtype ORDER BY 1, 2;

-- Stored as uuid is
SELECT typname, typlen, typbyval, typalign, typstorage, typcategory
FROM pg_type WHERE oid IN ('ulid'::regtype, 'uuid'::regtype) ORDER BY 1;

-- Contexts: implicit, assignment, explicit.  Methods: function, binary.
SELECT castsource::regtype::text AS source, casttarget::regtype::text AS target,
	castcontext, castmethod
FROM pg_cast WHERE 'ulid'::regtype IN (castsource, casttarget) ORDER BY 3, 1, 2;

SELECT o.oid::regoperator::text AS operator, c.oprname AS commutator, n.oprname AS negator,
	o.oprrest, o.oprcanhash AND o.oprcanmerge AS joins, proleakproof AS leakproof
FROM members JOIN pg_operator o ON classid = o.tableoid AND objid = o.oid
	JOIN pg_operator c ON c.oid = o.oprcom
	LEFT JOIN pg_operator n ON n.oid = o.oprnegate
	JOIN pg_proc p ON p.oid = o.oprcode
WHERE o.oprnamespace = 'pg_catalog'::regnamespace ORDER BY 1;

-- Every function not listed is immutable, strict and parallel safe.
SELECT oid::regprocedure::text AS function, provolatile, proisstrict, proparallel
FROM members JOIN pg_proc p ON classid = p.tableoid AND objid = p.oid
WHERE prokind = 'f' AND (provolatile, proisstrict, proparallel) <> ('i', true, 's') ORDER BY 1;

-- Row security keeps a condition from the index unless all its functions are leakproof.
SELECT proname AS leakproof FROM members JOIN pg_proc p ON classid = p.tableoid AND objid = p.oid
WHERE proleakproof AND oid NOT IN (SELECT oprcode FROM pg_operator) GROUP BY 1 ORDER BY 1;

-- Skip scans and WITHOUT OVERLAPS, on the servers that have them
SELECT amname, number, EXISTS (SELECT FROM pg_amproc WHERE amprocfamily = f.oid AND amprocnum = number) =
	(current_setting('server_version_num')::integer >= 180000) AS as_the_server_allows
FROM (VALUES ('btree', 6), ('gist', 12)) wanted (amname, number) JOIN pg_am am USING (amname)
	JOIN pg_opfamily f ON opfmethod = am.oid AND opfname = 'ulid_ops' ORDER BY 1;

-- The library names itself, where the server asks.
DO $$
BEGIN
	IF current_setting('server_version_num')::integer >= 180000 THEN
		PERFORM gen_ulid();
		ASSERT (SELECT version LIKE extversion || '.%' FROM pg_get_loaded_modules()
			JOIN pg_extension ON extname = module_name
			WHERE extname = 'ulid');
	END IF;
END $$;

-- Objects without a comment, apart from the array types
SELECT pg_describe_object(classid, objid, 0) AS uncommented FROM members
WHERE (classid, objid) NOT IN (SELECT classoid, objoid FROM pg_description)
	AND (classid, objid) NOT IN (SELECT tableoid, oid FROM pg_type WHERE typcategory = 'A');
