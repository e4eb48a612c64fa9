/*
 * create.c
 *	  Create the partitions that a span of time lacks.
 *
 * What is missing is decided by the bounds of those that exist, never by names.
 * Where one covers part of a period, the new partition takes the rest.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "partition/calendar.h"
#include "partition/partition.h"
#include "ulid_time.h"

PG_FUNCTION_INFO_V1(ulid_create_partitions);

/* Of the parent's name, so that the date survives in the names of indexes too */
#define MAX_STEM_BYTES 40

typedef struct Job
{
	FunctionCallInfo fcinfo;
	UlidCalendar calendar;
	FormData_pg_class parent;
	Oid			default_partition;
	List	   *existing;
	int			passed;			/* how many of those lie behind us */
} Job;

static int
compare_edges(const UlidEdge *a, const UlidEdge *b)
{
	return a->infinite || b->infinite ? a->infinite - b->infinite : ulid_compare(&a->id, &b->id);
}

static UlidEdge
edge_at(TimestampTz t)
{
	UlidEdge	edge = {.infinite = t >= ULID_END_TIME};

	if (!edge.infinite)
		ulid_set_first_of(&edge.id, ulid_time_to_ms(Max(t, ULID_FIRST_TIME), "timestamp"));
	return edge;
}

static char *
edge_as_sql(const UlidEdge *edge)
{
	char		str[ULID_TEXT_LEN + 1] = "";

	if (edge->infinite)
		return "MAXVALUE";
	ulid_encode(&edge->id, str);
	return quote_literal_cstr(str);
}

static char *
choose_name(const Job *job, const UlidPartition *partition)
{
	const char *stem = NameStr(job->parent.relname);
	Oid			schema = job->parent.relnamespace;
	char	   *plain = psprintf("%.*s_p%s", pg_mbcliplen(stem, (int) strlen(stem), MAX_STEM_BYTES), stem,
								 ulid_period_label(&job->calendar, ulid_partition_since(partition)));
	char	   *name = plain;

	for (int n = 2; OidIsValid(get_relname_relid(name, schema)) ||
		 SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name), ObjectIdGetDatum(schema)); n++)
		name = psprintf("%s_%d", plain, n);
	return name;
}

/*
 * PARTITION OF would wait for every open reader of the parent, and stall all
 * inserts behind it.  ATTACH does not, and it adds the parent's indexes,
 * foreign keys and triggers just the same.
 */
static void
create_and_attach(const Job *job, UlidPartition *partition)
{
	const FormData_pg_class *parent = &job->parent;
	char	   *name = choose_name(job, partition);
	char	   *quoted = quote_qualified_identifier(get_namespace_name(parent->relnamespace), name);
	char	   *quoted_parent = ulid_quoted_name(parent->oid);
	StringInfoData create;

	initStringInfo(&create);
	appendStringInfo(&create, "CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS "
					 "INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)", quoted, quoted_parent);
	if (OidIsValid(parent->relam))
		appendStringInfo(&create, " USING %s", quote_identifier(get_am_name(parent->relam)));
	if (OidIsValid(parent->reltablespace))
		appendStringInfo(&create, " TABLESPACE %s", quote_identifier(get_tablespace_name(parent->reltablespace)));
	ulid_run(create.data);

	if (parent->relowner != GetUserId())
		ulid_run(psprintf("ALTER TABLE %s OWNER TO %s", quoted,
						  quote_identifier(GetUserNameFromId(parent->relowner, false))));
	ulid_run(psprintf("ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)", quoted_parent, quoted,
					  edge_as_sql(&partition->lower), edge_as_sql(&partition->upper)));
	partition->relid = get_relname_relid(name, parent->relnamespace);
}

/*
 * Returns false, with nothing made, if the default partition has rows in the
 * range.  Only ATTACH can tell: a query of our own would be subject to row
 * security, and to its snapshot.
 */
static bool
try_beside_default(const Job *job, UlidPartition *partition)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData  *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		create_and_attach(job, partition);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	/* A domain that rejects a bound raises the same code. */
	if (error != NULL && (error->sqlerrcode != ERRCODE_CHECK_VIOLATION || error->datatype_name != NULL))
		ReThrowError(error);
	return error == NULL;
}

static void
create_partition(const Job *job, UlidEdge lower, UlidEdge upper)
{
	UlidPartition partition = {InvalidOid, lower, upper};

	if (!OidIsValid(job->default_partition))
		create_and_attach(job, &partition);
	else if (!try_beside_default(job, &partition))
	{
		char	   *since = pstrdup(timestamptz_to_str(ulid_partition_since(&partition)));

		ereport(WARNING,
				(errmsg("skipping the partition of \"%s\" from %s to %s", NameStr(job->parent.relname),
						since, timestamptz_to_str(ulid_partition_until(&partition))),
				 errdetail("Default partition \"%s\" has rows in that range.", get_rel_name(job->default_partition)),
				 errhint("Move those rows out, create the partition, and insert them again.")));
		return;
	}
	ulid_return_partition(job->fcinfo, &partition);
}

/* The periods come in order, so each existing partition is passed once. */
static void
fill_period(Job *job, UlidEdge from, UlidEdge to)
{
	for (; job->passed < list_length(job->existing); job->passed++)
	{
		const UlidPartition *next = list_nth(job->existing, job->passed);

		if (compare_edges(&next->lower, &to) >= 0)
			break;
		if (compare_edges(&from, &next->lower) < 0)
			create_partition(job, from, next->lower);
		if (compare_edges(&next->upper, &to) >= 0)
			return;
		if (compare_edges(&from, &next->upper) < 0)
			from = next->upper;
	}
	create_partition(job, from, to);
}

static FormData_pg_class
read_class(Oid relid)
{
	HeapTuple	row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	FormData_pg_class result;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	memcpy(&result, GETSTRUCT(row), CLASS_TUPLE_SIZE);
	ReleaseSysCache(row);
	return result;
}

Datum
ulid_create_partitions(PG_FUNCTION_ARGS)
{
	Job			job = {.fcinfo = fcinfo};
	TimestampTz until;
	TimestampTz since;
	TimestampTz start;
	TimestampTz end;

	job.existing = ulid_start_maintenance(fcinfo, &job.default_partition);
	job.parent = read_class(PG_GETARG_OID(0));
	job.calendar = ulid_calendar(text_to_cstring(PG_GETARG_TEXT_PP(1)), PG_GETARG_DATUM(4));
	until = PG_GETARG_TIMESTAMPTZ(2);
	since = PG_GETARG_TIMESTAMPTZ(3);

	(void) ulid_time_to_ms(since, "argument \"since\"");
	(void) ulid_time_to_ms(until, "argument \"until\"");
	if (until < since)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"until\" must not be earlier than \"since\""),
				 errhint("\"until\" is the third argument; \"since\" is the fourth, and defaults to now().")));

	InitMaterializedSRF(fcinfo, 0);
	end = ulid_period_of(&job.calendar, since, &start);
	while (start < until)
	{
		TimestampTz ignored;

		CHECK_FOR_INTERRUPTS();
		fill_period(&job, edge_at(start), edge_at(end));
		start = end;
		end = ulid_period_of(&job.calendar, start, &ignored);
	}
	return (Datum) 0;
}
