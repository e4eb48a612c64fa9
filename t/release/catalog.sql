-- A line for each object of the extension, with its definition and without OIDs
SET search_path = '';
WITH members AS (
	SELECT classid, objid FROM pg_depend
	WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ulid')),
families AS (SELECT objid FROM members WHERE classid = 'pg_opfamily'::regclass)
SELECT concat_ws(' ', pg_describe_object(classid, objid, 0), description,
	(SELECT pg_get_functiondef(oid) || concat(proacl) FROM pg_proc
		WHERE (tableoid, oid) = (classid, objid) AND prokind = 'f'),
	(SELECT (oprcode, oprcom::regoperator, oprnegate::regoperator, oprrest, oprjoin, oprcanhash, oprcanmerge)::text
		FROM pg_operator WHERE (tableoid, oid) = (classid, objid)),
	(SELECT (typlen, typbyval, typalign, typstorage, typcategory, typinput, typoutput, typreceive, typsend)::text
		FROM pg_type WHERE (tableoid, oid) = (classid, objid)),
	(SELECT (castfunc::regproc, castcontext, castmethod)::text FROM pg_cast WHERE (tableoid, oid) = (classid, objid)),
	(SELECT (evtevent, evtenabled, evttags)::text FROM pg_event_trigger WHERE (tableoid, oid) = (classid, objid)),
	(SELECT (aggtransfn, aggcombinefn, aggfinalfn)::text FROM pg_aggregate
		WHERE ('pg_proc'::regclass, aggfnoid) = (classid, objid)),
	(SELECT (opcdefault, opckeytype::regtype)::text FROM pg_opclass WHERE (tableoid, oid) = (classid, objid)))
FROM members LEFT JOIN pg_description ON (classoid, objoid) = (classid, objid)
UNION ALL SELECT pg_describe_object(tableoid, oid, 0) FROM pg_amop WHERE amopfamily IN (TABLE families)
UNION ALL SELECT pg_describe_object(tableoid, oid, 0) FROM pg_amproc WHERE amprocfamily IN (TABLE families)
ORDER BY 1;
