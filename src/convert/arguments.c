/*
 * arguments.c
 *	  ulid_migration_sql() and ulid_conversion_sql(), from their arguments to
 *	  the script.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
#include "utils/varlena.h"

#include "convert/convert.h"

PG_FUNCTION_INFO_V1(ulid_conversion_sql);
PG_FUNCTION_INFO_V1(ulid_migration_sql);

static void
pin_setting(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
}

/*
 * Makes the server print names and constants in one way, much as pg_dump does,
 * until AtEOXact_GUC() is given the result.
 *
 * A script may be saved, and run in a session with other settings.  There a
 * date like 02/01/2026 in a check could mean another day.  The script would
 * also differ from the one that it writes there, and so refuse to run.
 */
static int
pin_settings(void)
{
	int			level = ulid_restrict_search_path();

	pin_setting("quote_all_identifiers", "off");
	pin_setting("datestyle", "ISO");
	pin_setting("intervalstyle", "postgres");
	pin_setting("timezone", "UTC");
	pin_setting("extra_float_digits", "3");
	pin_setting("bytea_output", "hex");
	return level;
}

/* Returns the number of a named column, which must be one that can convert. */
static AttrNumber
find_column(const UlidTarget *target, Oid relid, const char *name)
{
	char		kind = get_rel_relkind(relid);
	AttrNumber	attnum;
	Oid			type;

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
	{
		/* The OID may name nothing, and regclass then prints the number. */
		Datum		printed;

		printed = DirectFunctionCall1(regclassout, ObjectIdGetDatum(relid));
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("%s is not a table", DatumGetCString(printed))));
	}

	attnum = get_attnum(relid, name);
	if (attnum <= 0)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("column \"%s\" of table %s does not exist",
						name, ulid_quoted_name(relid))));

	type = get_atttype(relid, attnum);
	if (!ulid_is_convertible(target, type))
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("column \"%s\" of table %s has type %s",
						name, ulid_quoted_name(relid), format_type_be(type)),
				 errhint("Only uuid, text, varchar, char(n) and bytea can be converted, "
						 "and arrays and domains of them.")));
	return attnum;
}

/*
 * Splits "table.column" or "schema.table.column".  Returns the table, which is
 * looked up by the caller's search_path, and sets *column to the last part.
 */
static Oid
resolve_name(const char *name, char **column)
{
	List	   *parts;
	RangeVar   *table;

	if (!SplitIdentifierString(pstrdup(name), '.', &parts) ||
		list_length(parts) < 2 || list_length(parts) > 3)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_NAME),
				 errmsg("invalid column name: %s",
						ulid_quote_input(name, strlen(name))),
				 errhint("Write table.column or schema.table.column, with each part quoted as in SQL.")));

	if (list_length(parts) == 2)
		table = makeRangeVar(NULL, linitial(parts), -1);
	else
		table = makeRangeVar(linitial(parts), lsecond(parts), -1);

	*column = llast(parts);
	return RangeVarGetRelid(table, NoLock, false);
}

/* Finds each column that an array names, and appends it to the two lists. */
static void
find_columns(const UlidTarget *target, ArrayType *names,
			 List **relids, List **attnums)
{
	ArrayIterator iterator = array_create_iterator(names, 0, NULL);
	Datum		name;
	bool		isnull;

	while (array_iterate(iterator, &name, &isnull))
	{
		char	   *column;
		Oid			relid;

		if (isnull)
			ereport(ERROR,
					(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					 errmsg("a column's name must not be null")));

		relid = resolve_name(TextDatumGetCString(name), &column);
		*relids = lappend_oid(*relids, relid);
		*attnums = lappend_int(*attnums, find_column(target, relid, column));
	}
	array_free_iterator(iterator);
}

/*
 * Returns the SQL of a call of ulid_migration_sql() for these columns.  Each
 * name has its schema, since the script may run under another search_path.
 */
static char *
migration_call(const UlidTarget *target, List *relids, List *attnums)
{
	List	   *names = NIL;
	ListCell   *relid_cell;
	ListCell   *attnum_cell;

	forboth(relid_cell, relids, attnum_cell, attnums)
	{
		AttrNumber	attnum = (AttrNumber) lfirst_int(attnum_cell);
		char	   *name = ulid_column_name(lfirst_oid(relid_cell), attnum);

		names = lappend(names, quote_literal_cstr(name));
	}

	return psprintf("ulid_migration_sql(ARRAY[%s]::pg_catalog.text[], %s::pg_catalog.regtype, %s, %s)",
					ulid_join_lines(names, ", "),
					quote_literal_cstr(format_type_be_qualified(target->type)),
					target->respell ? "true" : "false",
					target->timeless ? "true" : "false");
}

static void
warn_of_functions(const UlidConversion *conversion)
{
	if (conversion->functions == NIL)
		return;

	ereport(WARNING,
			(errmsg("some functions may rely on the old types of the converted columns"),
			 errdetail_internal("%s",
								ulid_join_lines(conversion->functions, "\n")),
			 errhint("The server cannot check their bodies, so read them. "
					 "Where one needs an id as text, as pg_notify() does, write id::text.")));
}

static void
warn_of_defaults(const UlidConversion *conversion)
{
	List	   *columns = conversion->unknown_defaults;

	if (columns == NIL)
		return;

	ereport(WARNING,
			(errmsg("the defaults of some converted columns may give no id"),
			 errdetail_internal("%s", ulid_join_lines(columns, "\n")),
			 errhint("Each calls a function, whose result is cast to the new type. "
					 "Try an insert before you commit.")));
}

/* Names every obstacle in one error.  "subject" is what the user asked for. */
static void
refuse_obstacles(const UlidConversion *conversion, const char *subject)
{
	List	   *obstacles = ulid_find_obstacles(conversion);
	Form_pg_type type;

	if (obstacles == NIL)
		return;

	type = ULID_FORM(pg_type, TYPEOID, conversion->target.type);
	ereport(ERROR,
			(errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			 errmsg("cannot convert %s to %s", subject, NameStr(type->typname)),
			 errdetail_internal("%s", ulid_join_lines(obstacles, "\n")),
			 errhint("Drop or change these, convert, and create them again, all in one transaction.")));
}

/*
 * Does the work of both functions, given a conversion that has its target and
 * its call.  They return a set, which always has one row.
 */
static void
return_script(FunctionCallInfo fcinfo, UlidConversion *conversion,
			  List *relids, List *attnums, const char *subject)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum		script;
	bool		isnull = false;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);

	if (relids != NIL)
		conversion->first_table = linitial_oid(relids);
	ulid_reach(conversion, relids, attnums);
	ulid_check_snapshot(conversion);
	conversion->functions = ulid_functions_to_read(conversion);
	conversion->unknown_defaults = ulid_unknown_defaults(conversion);

	warn_of_functions(conversion);
	refuse_obstacles(conversion, subject);
	warn_of_defaults(conversion);
	ulid_check_rows(conversion);

	script = CStringGetTextDatum(ulid_write_script(conversion));
	tuplestore_putvalues(result->setResult, result->setDesc, &script, &isnull);
}

/* ulid_conversion_sql(relation regclass, column_name name) */
Datum
ulid_conversion_sql(PG_FUNCTION_ARGS)
{
	Oid			relid = PG_GETARG_OID(0);
	const char *column = NameStr(*PG_GETARG_NAME(1));
	int			settings = pin_settings();
	UlidConversion conversion = {0};
	AttrNumber	attnum;
	char	   *table;

	conversion.target = ulid_target(fcinfo->flinfo->fn_oid);
	attnum = find_column(&conversion.target, relid, column);

	table = ulid_quoted_name(relid);
	conversion.call = psprintf("ulid_conversion_sql(%s::pg_catalog.regclass, %s::pg_catalog.name)",
							   quote_literal_cstr(table),
							   quote_literal_cstr(column));
	return_script(fcinfo, &conversion,
				  list_make1_oid(relid), list_make1_int(attnum),
				  psprintf("column \"%s\" of table %s", column, table));

	AtEOXact_GUC(false, settings);
	return (Datum) 0;
}

/*
 * ulid_migration_sql(columns text[], to_type regtype, respell boolean,
 *					  timeless boolean)
 */
Datum
ulid_migration_sql(PG_FUNCTION_ARGS)
{
	UlidConversion conversion = {0};
	UlidTarget *target = &conversion.target;
	List	   *relids = NIL;
	List	   *attnums = NIL;
	int			settings;

	ulid_refuse_nulls(fcinfo);

	*target = ulid_target(fcinfo->flinfo->fn_oid);
	target->type = PG_GETARG_OID(1);
	target->respell = PG_GETARG_BOOL(2);
	target->timeless = PG_GETARG_BOOL(3);
	if (target->type != target->ulid && target->type != target->lower)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"to_type\" must be ulid or ulid_lower")));

	/* The names are looked up while the search_path is still the caller's. */
	find_columns(target, PG_GETARG_ARRAYTYPE_P(0), &relids, &attnums);

	settings = pin_settings();
	conversion.call = migration_call(target, relids, attnums);
	return_script(fcinfo, &conversion, relids, attnums, "these columns");

	AtEOXact_GUC(false, settings);
	return (Datum) 0;
}
