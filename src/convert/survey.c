/*
 * survey.c
 *	  ulid_survey(): which columns of a schema hold ids, and which can convert.
 *
 * Columns that foreign keys link must all have one type.  So the survey judges
 * them together, as a group: a key can be converted only if every column that
 * refers to it can, and an empty column goes with the key that it refers to.
 * A group is followed into other schemas, as the conversion will follow it.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

#include "convert/sample.h"

PG_FUNCTION_INFO_V1(ulid_survey);

/* A column that was sampled, or that a foreign key names */
typedef struct SurveyColumn
{
	UlidColumnKey key;			/* the hash key, which must come first */
	UlidSample *sample;			/* NULL unless it has been read */
	List	   *links;			/* each SurveyColumn at a key's other end */
	bool		is_grouped;		/* has it been put into its group? */

	/* Judging the group sets one of these. */
	Oid			to_type;
	const char *finding;
} SurveyColumn;

typedef struct Survey
{
	UlidTarget	target;
	HTAB	   *columns;		/* each SurveyColumn, by its key */
	HTAB	   *read_tables;	/* the OIDs of the tables sampled so far */
} Survey;

static HTAB *
make_hash(const char *name, Size keysize, Size entrysize)
{
	HASHCTL		control;

	control.keysize = keysize;
	control.entrysize = entrysize;
	control.hcxt = CurrentMemoryContext;
	return hash_create(name, 256, &control,
					   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

/* Returns the survey's entry for a column, which is made on first use. */
static SurveyColumn *
enter_column(Survey *survey, UlidColumnKey key)
{
	SurveyColumn *column;
	bool		found;

	column = hash_search(survey->columns, &key, HASH_ENTER, &found);
	if (!found)
	{
		memset(column, 0, sizeof(SurveyColumn));
		column->key = key;
	}
	return column;
}

/*
 * Links the two ends of a foreign key.  Either may be a partition, whose
 * columns the survey knows only as those of its parent.
 */
static void
link_columns(Survey *survey, const UlidForeignKey *key)
{
	for (int i = 0; i < key->ncolumns; i++)
	{
		UlidColumnKey from;
		UlidColumnKey to;
		SurveyColumn *referring;
		SurveyColumn *referenced;

		from = ulid_original_column(key->form->conrelid, key->referring[i]);
		to = ulid_original_column(key->form->confrelid, key->referenced[i]);
		referring = enter_column(survey, from);
		referenced = enter_column(survey, to);

		referring->links = lappend(referring->links, referenced);
		referenced->links = lappend(referenced->links, referring);
	}
}

/*
 * Makes the links for the foreign keys from and to a table and its children.
 * The caller gets to each table of a group in turn, so a link may be made from
 * both of its ends, which does no harm.
 */
static void
link_table(Survey *survey, Oid relid)
{
	List	   *members = find_all_inheritors(relid, NoLock, NULL);
	List	   *uses = NIL;
	ListCell   *cell;

	foreach(cell, members)
		uses = list_concat(uses, ulid_dependents(RelationRelationId, lfirst_oid(cell)));

	foreach(cell, uses)
	{
		Form_pg_depend use = lfirst(cell);
		UlidForeignKey *key;

		if (use->classid != ConstraintRelationId)
			continue;

		/*
		 * A partition's copy of a key links nothing that its original does
		 * not.
		 */
		key = ulid_foreign_key(use->objid);
		if (key != NULL && !OidIsValid(key->form->conparentid))
			link_columns(survey, key);
	}
}

/*
 * Samples a table and finds its links, unless that was done before.  Returns
 * the columns that were sampled by this call.
 */
static List *
read_table(Survey *survey, Oid relid)
{
	List	   *samples;
	List	   *columns = NIL;
	bool		found;
	ListCell   *cell;

	hash_search(survey->read_tables, &relid, HASH_ENTER, &found);
	if (found)
		return NIL;

	samples = ulid_sample_table(&survey->target, relid);
	foreach(cell, samples)
	{
		UlidSample *sample = lfirst(cell);
		UlidColumnKey key = {relid, sample->attnum};
		SurveyColumn *column = enter_column(survey, key);

		column->sample = sample;
		columns = lappend(columns, column);
	}

	/* A partition has no columns of its own, and is linked with its parent. */
	if (!get_rel_relispartition(relid))
		link_table(survey, relid);
	return columns;
}

/* Returns the OIDs of a schema's plain and partitioned tables. */
static List *
tables_of_schema(Oid schema)
{
	Relation	catalog = table_open(RelationRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	List	   *tables = NIL;

	for (;;)
	{
		HeapTuple	row = heap_getnext(scan, ForwardScanDirection);
		Form_pg_class form;

		if (row == NULL)
			break;

		form = (Form_pg_class) GETSTRUCT(row);
		if (form->relnamespace != schema)
			continue;
		if (form->relkind == RELKIND_RELATION ||
			form->relkind == RELKIND_PARTITIONED_TABLE)
			tables = lappend_oid(tables, form->oid);
	}

	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	return tables;
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	const SurveyColumn *first = lfirst(a);
	const SurveyColumn *second = lfirst(b);

	return strcmp(first->sample->name, second->sample->name);
}

/*
 * Returns a column and all that are linked to it, however indirectly, sorted by
 * name.  Those that have no sample are passed through, but left out.  Of these,
 * the name of each that should have had one is added to *unread.
 */
static List *
collect_group(Survey *survey, SurveyColumn *start, List **unread)
{
	List	   *queue = list_make1(start);
	List	   *group = NIL;

	start->is_grouped = true;
	for (int i = 0; i < list_length(queue); i++)
	{
		SurveyColumn *column = list_nth(queue, i);
		Oid			relid = column->key.relid;
		AttrNumber	attnum = (AttrNumber) column->key.attnum;
		Oid			type = get_atttype(relid, attnum);
		ListCell   *cell;

		/* A table in another schema is read only now that it matters. */
		read_table(survey, relid);
		if (column->sample != NULL)
			group = lappend(group, column);
		else if (OidIsValid(type) &&
				 ulid_is_sampled_type(ulid_value_type(type)))
			*unread = lappend(*unread, ulid_column_name(relid, attnum));

		foreach(cell, column->links)
		{
			SurveyColumn *linked = lfirst(cell);

			if (!linked->is_grouped)
				queue = lappend(queue, linked);
			linked->is_grouped = true;
		}
	}

	list_sort(group, compare_names);
	return group;
}

static char *
with_example(const char *finding, const char *example)
{
	return psprintf("%s, such as \"%s\"", finding, example);
}

/*
 * Says why a column's own values keep it from being converted, or returns NULL.
 * Of several reasons this gives the one that is hardest to mend.  Lower case
 * is a reason only if the column's group has ids in upper case too.
 */
static char *
own_finding(const UlidSample *sample, bool group_has_upper)
{
	char	   *const *examples = sample->examples;
	bool		is_uuid = sample->value_type == UUIDOID;

	if (is_uuid && sample->timeless_example != NULL)
		return with_example("is a uuid with values that hold no time",
							sample->timeless_example);
	if (is_uuid && sample->sampled > 0)
		return psprintf("is a uuid, which needs no conversion, with values such as \"%s\"",
						examples[ULID_AS_BYTES]);

	if (examples[ULID_NO_ID] != NULL)
		return with_example("has a value that is no id", examples[ULID_NO_ID]);
	if (examples[ULID_WITH_PREFIX] != NULL)
		return with_example("has an id with a prefix",
							examples[ULID_WITH_PREFIX]);
	if (examples[ULID_WITH_STRAY] != NULL)
		return with_example("has an id with a stray character",
							examples[ULID_WITH_STRAY]);
	if (sample->timeless_example != NULL)
		return with_example("has an id that holds no time",
							sample->timeless_example);
	if (examples[ULID_OTHER_SPELLING] != NULL)
		return with_example("has an id whose text would change",
							examples[ULID_OTHER_SPELLING]);
	if (examples[ULID_MIXED_CASE] != NULL)
		return with_example("has ids in both upper and lower case",
							examples[ULID_MIXED_CASE]);

	if (examples[ULID_LOWER_CASE] == NULL || !group_has_upper)
		return NULL;
	if (examples[ULID_UPPER_CASE] != NULL)
		return with_example("has ids in both upper and lower case",
							examples[ULID_LOWER_CASE]);
	return psprintf("differs in case from a linked column, with ids such as \"%s\"",
					examples[ULID_LOWER_CASE]);
}

static bool
group_has(List *group, UlidSpelling spelling)
{
	ListCell   *cell;

	foreach(cell, group)
	{
		SurveyColumn *column = lfirst(cell);

		if (column->sample->examples[spelling] != NULL)
			return true;
	}
	return false;
}

/* Gives all the columns of a group one type, or else each of them a finding. */
static void
judge_group(const Survey *survey, List *group, List *unread)
{
	bool		has_upper = group_has(group, ULID_UPPER_CASE);
	Oid			to_type = survey->target.ulid;
	char	   *shared_finding = NULL;
	ListCell   *cell;

	if (group_has(group, ULID_LOWER_CASE))
		to_type = survey->target.lower;

	foreach(cell, group)
	{
		SurveyColumn *column = lfirst(cell);

		column->finding = own_finding(column->sample, has_upper);
		if (column->finding != NULL && shared_finding == NULL)
			shared_finding = psprintf("is linked to %s, which %s",
									  column->sample->name, column->finding);
	}

	if (shared_finding == NULL && unread != NIL)
		shared_finding = psprintf("is linked to %s, which could not be read",
								  (char *) linitial(ulid_sorted_lines(unread)));

	foreach(cell, group)
	{
		SurveyColumn *column = lfirst(cell);

		if (shared_finding == NULL)
			column->to_type = to_type;
		else if (column->finding == NULL)
			column->finding = shared_finding;
	}
}

static void
return_column(ReturnSetInfo *result, const SurveyColumn *column)
{
	Datum		values[5] = {0};
	bool		nulls[5] = {0};

	values[0] = CStringGetTextDatum(column->sample->name);
	values[1] = Int64GetDatum(column->sample->sampled);
	values[2] = Int64GetDatum(column->sample->ids);

	if (column->finding == NULL)
	{
		values[3] = ObjectIdGetDatum(column->to_type);
		nulls[4] = true;
	}
	else
	{
		nulls[3] = true;
		values[4] = CStringGetTextDatum(column->finding);
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/*
 * ulid_survey(schema regnamespace)
 *		RETURNS TABLE (name, sampled, ids, to_type, finding)
 */
Datum
ulid_survey(PG_FUNCTION_ARGS)
{
	Survey		survey;
	Oid			schema;
	List	   *tables;
	List	   *columns = NIL;
	List	   *listed = NIL;
	ListCell   *cell;

	ulid_refuse_nulls(fcinfo);
	schema = PG_GETARG_OID(0);
	if (!SearchSysCacheExists1(NAMESPACEOID, ObjectIdGetDatum(schema)))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_SCHEMA),
				 errmsg("schema with OID %u does not exist", schema)));

	InitMaterializedSRF(fcinfo, 0);

	survey.target = ulid_target(fcinfo->flinfo->fn_oid);
	survey.columns = make_hash("ulid survey columns", sizeof(UlidColumnKey),
							   sizeof(SurveyColumn));
	survey.read_tables = make_hash("ulid survey tables", sizeof(Oid),
								   sizeof(Oid));

	tables = tables_of_schema(schema);
	foreach(cell, tables)
	{
		CHECK_FOR_INTERRUPTS();
		columns = list_concat(columns, read_table(&survey, lfirst_oid(cell)));
	}

	foreach(cell, columns)
	{
		SurveyColumn *column = lfirst(cell);
		List	   *unread = NIL;
		List	   *group;

		if (column->sample->ids == 0 || column->is_grouped)
			continue;

		group = collect_group(&survey, column, &unread);
		judge_group(&survey, group, unread);
		listed = list_concat(listed, group);
	}

	list_sort(listed, compare_names);
	foreach(cell, listed)
		return_column((ReturnSetInfo *) fcinfo->resultinfo, lfirst(cell));
	return (Datum) 0;
}
