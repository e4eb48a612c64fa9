/*
 * arguments.c
 *	  ulid_migration_sql() and ulid_conversion_sql(): from their arguments to the script.
 *
 * They are declared with an empty search_path, so the server prints each name
 * with its schema.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
#include "utils/varlena.h"

#include "convert/convert.h"

PG_FUNCTION_INFO_V1(ulid_conversion_sql);
PG_FUNCTION_INFO_V1(ulid_migration_sql);

static AttrNumber
find_column(const UlidTarget *target, Oid relid, const char *column)
{
	char		kind = get_rel_relkind(relid);
	AttrNumber	attnum = get_attnum(relid, column);

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("%s is not a table", DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(relid))))));
	if (attnum <= 0)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("column \"%s\" of table %s does not exist", column, ulid_quoted_name(relid))));
	if (!ulid_is_convertible(target, get_atttype(relid, attnum)))
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("column \"%s\" of table %s has type %s", column, ulid_quoted_name(relid), format_type_be(get_atttype(relid, attnum))),
				 errhint("Only uuid, text, varchar, char(n) and bytea can be converted, and arrays and domains of them.")));
	return attnum;
}

static void
refuse_obstacles(const UlidConversion *conversion, const char *subject)
{
	StringInfoData detail;
	ListCell   *cell;

	initStringInfo(&detail);
	foreach(cell, ulid_sorted_lines(ulid_find_obstacles(conversion)))
		appendStringInfo(&detail, "%s%s", detail.len > 0 ? "\n" : "", (char *) lfirst(cell));
	if (detail.len > 0)
		ereport(ERROR,
				(errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				 errmsg("cannot convert %s to %s", subject, conversion->target.type == conversion->target.ulid ? "ulid" : "ulid_lower"),
				 errdetail_internal("%s", detail.data),
				 errhint("Drop or change these first, and create them again after the conversion.")));
}

static Datum
return_script(FunctionCallInfo fcinfo, UlidTarget target, List *relids, List *attnums, const char *subject, const char *call)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	UlidConversion conversion = {.relid = relids != NIL ? linitial_oid(relids) : InvalidOid,.target = target,.call = call};
	ListCell   *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	ulid_reach(&conversion, relids, attnums);
	refuse_obstacles(&conversion, subject);
	foreach(cell, conversion.tables)
		ulid_check_values(&target, lfirst(cell));
	foreach(cell, conversion.tables != NIL ? ulid_write_statements(&conversion) : NIL)
	{
		Datum		statement = CStringGetTextDatum(lfirst(cell));
		bool		isnull = false;

		tuplestore_putvalues(result->setResult, result->setDesc, &statement, &isnull);
	}
	return (Datum) 0;
}

Datum
ulid_conversion_sql(PG_FUNCTION_ARGS)
{
	Oid			funcid = fcinfo->flinfo->fn_oid;
	UlidTarget	target = ulid_target(funcid, ulid_type_in(get_func_namespace(funcid), "ulid"), false, false);
	Oid			relid = PG_GETARG_OID(0);
	const char *column = NameStr(*PG_GETARG_NAME(1));
	AttrNumber	attnum = find_column(&target, relid, column);

	return return_script(fcinfo, target, list_make1_oid(relid), list_make1_int(attnum),
						 psprintf("column \"%s\" of table %s", column, ulid_quoted_name(relid)),
						 psprintf("ulid_conversion_sql(%s::regclass, %s::name)", quote_literal_cstr(ulid_quoted_name(relid)), quote_literal_cstr(column)));
}

Datum
ulid_migration_sql(PG_FUNCTION_ARGS)
{
	UlidTarget	target;
	ArrayIterator iterator;
	List	   *relids = NIL;
	List	   *attnums = NIL;
	Datum		value;
	bool		isnull;

	ulid_refuse_nulls(fcinfo);
	target = ulid_target(fcinfo->flinfo->fn_oid, PG_GETARG_OID(1), PG_GETARG_BOOL(2), PG_GETARG_BOOL(3));
	iterator = array_create_iterator(PG_GETARG_ARRAYTYPE_P(0), 0, NULL);
	while (array_iterate(iterator, &value, &isnull))
	{
		char	   *name = isnull ? "NULL" : TextDatumGetCString(value);
		List	   *parts;

		if (!SplitIdentifierString(pstrdup(name), '.', &parts) || list_length(parts) != 3)
			ereport(ERROR,
					(errcode(isnull ? ERRCODE_NULL_VALUE_NOT_ALLOWED : ERRCODE_INVALID_NAME),
					 errmsg("invalid column name: %s", ulid_quote_input(name, strlen(name))),
					 errhint("Write schema.table.column, with each part quoted as in SQL.")));
		relids = lappend_oid(relids, RangeVarGetRelid(makeRangeVar(linitial(parts), lsecond(parts), -1), NoLock, false));
		attnums = lappend_int(attnums, find_column(&target, llast_oid(relids), lthird(parts)));
	}
	return return_script(fcinfo, target, relids, attnums, "these columns",
						 psprintf("ulid_migration_sql(%s::text[], %s::regtype, %s, %s)",
								  quote_literal_cstr(OidOutputFunctionCall(F_ARRAY_OUT, PG_GETARG_DATUM(0))),
								  quote_literal_cstr(format_type_be(target.type)),
								  target.respell ? "true" : "false", target.timeless ? "true" : "false"));
}
