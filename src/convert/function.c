/*
 * function.c
 *	  ulid_conversion_sql(): its arguments, and what it tells the user.
 *
 * It is declared with an empty search_path, so the server prints each name with
 * its schema.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/relcache.h"
#include "utils/tuplestore.h"

#include "convert/convert.h"

PG_FUNCTION_INFO_V1(ulid_conversion_sql);

static char *
join_lines(List *lines, const char *separator)
{
	StringInfoData text;
	ListCell   *cell;

	initStringInfo(&text);
	foreach(cell, ulid_sorted_lines(lines))
		appendStringInfo(&text, "%s%s", text.len > 0 ? separator : "", (char *) lfirst(cell));
	return text.data;
}

static AttrNumber
find_key(const UlidConversion *conversion, const char *column)
{
	Oid			relid = conversion->relid;
	char		kind = get_rel_relkind(relid);
	AttrNumber	attnum = get_attnum(relid, column);
	Oid			type;

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("%s is not a table", DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(relid))))));
	if (attnum <= 0)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("column \"%s\" of table %s does not exist", column, ulid_quoted_name(relid))));

	type = get_atttype(relid, attnum);
	if (!ulid_is_convertible(type) && getBaseType(type) != conversion->ulid)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("column \"%s\" of table %s has type %s", column, ulid_quoted_name(relid), format_type_be(type)),
				 errhint("Only uuid, text, varchar, char(n), bytea and domains over them can be converted.")));
	return attnum;
}

static bool
is_published(Oid relid)
{
	Relation	rel = relation_open(relid, AccessShareLock);
	PublicationDesc description;

	RelationBuildPublicationDesc(rel, &description);
	relation_close(rel, AccessShareLock);
	return description.pubactions.pubinsert || description.pubactions.pubupdate || description.pubactions.pubdelete;
}

/* Of what the statements cannot see to */
static void
advise(const UlidConversion *conversion)
{
	List	   *published = NIL;
	List	   *domains = NIL;
	ListCell   *cell;

	foreach(cell, conversion->tables)
	{
		UlidReached *table = lfirst(cell);

		foreach_converted(attnum, table)
		{
			Oid			type = get_atttype(table->relid, attnum);

			if (getBaseType(type) != type)
				domains = lappend(domains, format_type_be(type));
			if (type_is_collatable(type) && is_published(table->relid))
				published = lappend(published, ulid_quoted_name(table->relid));
		}
	}

	if (published != NIL)
		ereport(WARNING,
				(errmsg("ids that are strings are published from %s", join_lines(published, ", ")),
				 errdetail("They will be sent in upper case. A subscriber that holds them in another spelling will silently skip their updates and deletes."),
				 errhint("Convert the subscriber's columns first.")));
	if (domains != NIL)
		ereport(NOTICE,
				(errmsg("the columns will no longer have the checks of domain %s", join_lines(domains, ", "))));
	ereport(NOTICE,
			(errmsg("columns that hold these ids without a foreign key are not converted"),
			 errhint("Call ulid_conversion_sql() for each of them too.")));
}

Datum
ulid_conversion_sql(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const char *column = NameStr(*PG_GETARG_NAME(1));
	UlidConversion conversion = {.relid = PG_GETARG_OID(0)};
	List	   *obstacles;
	ListCell   *cell;

	conversion.ulid = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("ulid"),
									  ObjectIdGetDatum(get_func_namespace(fcinfo->flinfo->fn_oid)));
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	ulid_reach(&conversion, find_key(&conversion, column));
	if (conversion.tables == NIL)
		return (Datum) 0;

	obstacles = ulid_find_obstacles(&conversion);
	if (obstacles != NIL)
		ereport(ERROR,
				(errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				 errmsg("cannot convert column \"%s\" of table %s to ulid", column, ulid_quoted_name(conversion.relid)),
				 errdetail_internal("%s", join_lines(obstacles, "\n")),
				 errhint("Drop or change these first, and create them again after the conversion.")));

	advise(&conversion);
	foreach(cell, ulid_write_statements(&conversion))
	{
		Datum		statement = CStringGetTextDatum(lfirst(cell));
		bool		isnull = false;

		tuplestore_putvalues(result->setResult, result->setDesc, &statement, &isnull);
	}
	return (Datum) 0;
}
