/*
 * sample.c
 *	  Read a sample of a table's string and uuid columns, for the survey.
 *
 * The rows are read by an ordinary query as the caller, so that the server
 * applies privileges and policies.  TABLESAMPLE SYSTEM picks whole pages from
 * all over the table.  That finds old rows as well as new ones, and unlike
 * LIMIT it reads no more pages when a policy hides most of the rows.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/rls.h"

#include "convert/sample.h"

/* About this many pages are read from a table and its partitions together. */
#define SAMPLE_PAGES 50

/* Only this many bytes are fetched of a long string, which is no id anyway. */
#define MAX_STRING_BYTES 512

/* Does the survey read columns whose values have this type? */
bool
ulid_is_sampled_type(Oid value_type)
{
	return ulid_is_string_type(value_type) || value_type == UUIDOID;
}

static bool
may_read_column(Oid relid, AttrNumber attnum)
{
	AclResult	result = pg_class_aclcheck(relid, GetUserId(), ACL_SELECT);

	if (result != ACLCHECK_OK)
		result = pg_attribute_aclcheck(relid, attnum, GetUserId(), ACL_SELECT);
	return result == ACLCHECK_OK;
}

/*
 * Returns an empty UlidSample for each column that is to be read.  An inherited
 * column is left out, because it is read through the parent.  So is a generated
 * one, which cannot be converted, and whose expression could fail.
 */
static List *
choose_columns(Relation rel)
{
	Oid			relid = RelationGetRelid(rel);
	TupleDesc	descriptor = RelationGetDescr(rel);
	List	   *samples = NIL;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);
		UlidSample *sample;
		Oid			value_type;

		if (column->attisdropped || column->attinhcount > 0)
			continue;
		if (column->attgenerated != '\0')
			continue;

		value_type = ulid_value_type(column->atttypid);
		if (!ulid_is_sampled_type(value_type))
			continue;
		if (!may_read_column(relid, column->attnum))
			continue;

		sample = palloc0(sizeof(UlidSample));
		sample->attnum = column->attnum;
		sample->name = ulid_column_name(relid, column->attnum);
		sample->value_type = value_type;
		sample->is_array = ulid_is_array_type(column->atttypid);
		samples = lappend(samples, sample);
	}
	return samples;
}

/*
 * Can a query take a sample of this table?  The server cannot read another
 * session's temporary table, or an unlogged one on a standby.  It ignores
 * TABLESAMPLE for a foreign partition, and would fetch every row.
 */
static bool
can_be_sampled(Relation rel)
{
	if (rel->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
		return false;
	if (RELATION_IS_OTHER_TEMP(rel))
		return false;
	return RelationIsPermanent(rel) || !RecoveryInProgress();
}

/*
 * Sets *pages to the size of a table and its children, or returns false if one
 * of them cannot be sampled.  The size comes from the files, because that in
 * pg_class is 0 for a table that has never been vacuumed or analyzed.
 */
static bool
count_pages(Oid relid, double *pages)
{
	List	   *members = find_all_inheritors(relid, AccessShareLock, NULL);
	ListCell   *cell;

	*pages = 0;
	foreach(cell, members)
	{
		Relation	member = relation_open(lfirst_oid(cell), NoLock);
		bool		usable = can_be_sampled(member);

		if (usable && RELKIND_HAS_STORAGE(member->rd_rel->relkind))
			*pages += RelationGetNumberOfBlocks(member);
		relation_close(member, NoLock);

		if (!usable)
			return false;
	}
	return true;
}

/*
 * Returns the query for a table of this many pages.  It runs under the caller's
 * search_path, on which the functions in a policy may depend.
 *
 * It does not say REPEATABLE.  That would pick the same page numbers in every
 * partition, so of many small partitions it would read either all or none.
 */
static char *
sample_query(Oid relid, List *samples, double pages)
{
	List	   *names = NIL;
	double		percent = 100;
	ListCell   *cell;

	if (pages > SAMPLE_PAGES)
		percent = 100 * SAMPLE_PAGES / pages;

	foreach(cell, samples)
	{
		UlidSample *sample = lfirst(cell);
		char	   *name = get_attname(relid, sample->attnum, false);

		names = lappend(names, pstrdup(quote_identifier(name)));
	}

	return psprintf("SELECT %s FROM %s TABLESAMPLE pg_catalog.system (%g)",
					ulid_join_lines(names, ", "), ulid_quoted_name(relid),
					percent);
}

/* Keeps a value in *example, unless an earlier one is there. */
static void
keep_example(UlidSample *sample, char **example, const UlidValue *value)
{
	MemoryContext context = GetMemoryChunkContext(sample);

	if (*example == NULL)
		*example = MemoryContextStrdup(context, ulid_quote_value(value));
}

/* Counts one field of a row, which is not NULL, into its column's sample. */
static void
count_field(const UlidTarget *target, UlidSample *sample, Datum datum)
{
	List	   *values;
	ListCell   *cell;

	if (!sample->is_array && ulid_is_string_type(sample->value_type) &&
		toast_raw_datum_size(datum) > MAX_STRING_BYTES)
		datum = PointerGetDatum(DatumGetTextPSlice(datum, 0, MAX_STRING_BYTES));

	values = ulid_read_values(target, datum, sample->value_type,
							  sample->is_array);
	foreach(cell, values)
	{
		UlidValue  *value = lfirst(cell);

		sample->sampled++;
		if (value->spelling != ULID_NO_ID && value->spelling != ULID_WITH_STRAY)
			sample->ids++;

		keep_example(sample, &sample->examples[value->spelling], value);
		if (value->lacks_time)
			keep_example(sample, &sample->timeless_example, value);
	}
}

/*
 * The query names its table, and our lock does not keep a schema from being
 * renamed.  Reading another table's values as these types could crash.
 */
static void
check_result_types(TupleDesc result, List *samples)
{
	ListCell   *cell;

	foreach(cell, samples)
	{
		UlidSample *sample = lfirst(cell);
		Oid			type = SPI_gettypeid(result, foreach_current_index(cell) + 1);

		if (ulid_value_type(type) != sample->value_type ||
			ulid_is_array_type(type) != sample->is_array)
			ereport(ERROR,
					(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					 errmsg("column %s was renamed while it was being surveyed", sample->name),
					 errhint("Run the survey again.")));
	}
}

/* Runs the query, which has a column for each sample, and counts its rows. */
static void
read_rows(const UlidTarget *target, const char *query, List *samples)
{
	MemoryContext row_context;
	MemoryContext spi_context;

	SPI_connect();
	if (SPI_execute(query, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not execute \"%s\"", query);
	check_result_types(SPI_tuptable->tupdesc, samples);

	row_context = AllocSetContextCreate(CurrentMemoryContext, "ulid sample row",
										ALLOCSET_DEFAULT_SIZES);
	spi_context = MemoryContextSwitchTo(row_context);

	for (uint64 i = 0; i < SPI_processed; i++)
	{
		HeapTuple	row = SPI_tuptable->vals[i];
		ListCell   *cell;

		CHECK_FOR_INTERRUPTS();
		foreach(cell, samples)
		{
			int			field = foreach_current_index(cell) + 1;
			bool		isnull;
			Datum		datum;

			datum = SPI_getbinval(row, SPI_tuptable->tupdesc, field, &isnull);
			if (!isnull)
				count_field(target, lfirst(cell), datum);
		}
		MemoryContextReset(row_context);
	}

	MemoryContextSwitchTo(spi_context);
	SPI_finish();
}

static List *
take_sample(const UlidTarget *target, Oid relid)
{
	Relation	rel = try_relation_open(relid, AccessShareLock);
	List	   *samples;
	double		pages;

	/* The table may have been dropped since the survey listed it. */
	if (rel == NULL)
		return NIL;

	samples = choose_columns(rel);
	relation_close(rel, NoLock);
	if (samples == NIL || !count_pages(relid, &pages))
		return NIL;

	read_rows(target, sample_query(relid, samples, pages), samples);
	return samples;
}

/*
 * Passes on an error from reading a table, unless it only means that the caller
 * cannot read that one.  A policy can raise any error at all, as
 * current_setting('app.tenant') does outside the application.
 */
static void
skip_or_rethrow(Oid relid, ErrorData *error)
{
	if (error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE)
		return;

	if (error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
		check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED)
		ReThrowError(error);

	ereport(WARNING,
			(errmsg("skipping table %s, which could not be read under its policies",
					ulid_quoted_name(relid)),
			 errdetail_internal("%s", error->message)));
}

/*
 * Returns a UlidSample for each string or uuid column of a table that the
 * caller may read.
 *
 * This runs in a subtransaction that is always rolled back, which frees the
 * locks on the table and its indexes.  Otherwise a survey of some thousand
 * tables would fill the server's lock table.  The subtransaction also lets us
 * skip a table whose schema is closed to the caller, or whose policy fails.
 */
List *
ulid_sample_table(const UlidTarget *target, Oid relid)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	List	   *volatile samples = NIL;
	ErrorData  *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);

	PG_TRY();
	{
		samples = take_sample(target, relid);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL)
		skip_or_rethrow(relid, error);
	return samples;
}
