/*
 * timeless.c
 *	  Refuse to drop partitions of a table whose ids do not all hold a time.
 *
 * If an application writes random UUIDs or serial numbers as ids, some of its
 * new rows land in old partitions, and dropping those would lose them.  We
 * cannot tell such a row from an old one.  But nearly all random UUIDs are
 * dated far in the future, and serial numbers on the first day of 1970, so we
 * look for those.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "milliseconds.h"
#include "partition/partition.h"

/* A search of one partition, for an id on the wrong side of a time */
typedef struct Probe
{
	Oid			partition;
	bool		too_late;		/* from the limit on, or else before it? */
	TimestampTz limit;
} Probe;

static List *
add_probe(List *probes, Oid partition, bool too_late, TimestampTz limit)
{
	Probe	   *probe = palloc(sizeof(Probe));

	probe->partition = partition;
	probe->too_late = too_late;
	probe->limit = limit;
	return lappend(probes, probe);
}

/* Return a Probe for each partition whose range can hold such ids. */
static List *
list_probes(const UlidParent *parent)
{
	TimestampTz early = ULID_MIN_REAL_TIME;
	TimestampTz late = GetCurrentTimestamp() + ULID_MAX_AHEAD;
	List	   *probes = NIL;
	ListCell   *cell;

	/* Small numbers are safe in the default partition, which is not dropped. */
	if (OidIsValid(parent->default_partition))
		probes = add_probe(probes, parent->default_partition, true, late);

	foreach(cell, parent->partitions)
	{
		UlidPartition *partition = lfirst(cell);

		if (ulid_partition_until(partition) > late)
			probes = add_probe(probes, partition->relid, true, late);
		if (ulid_partition_since(partition) < early)
			probes = add_probe(probes, partition->relid, false, early);
	}
	return probes;
}

/* Does the partition have an id on the wrong side of the probe's limit? */
static bool
finds_id(const UlidParent *parent, const Probe *probe)
{
	char	   *column = get_attname(parent->relid, parent->key, false);
	const char *key = quote_identifier(column);
	const char *comparison = "<";
	Ulid		limit;
	char	   *query;

	/* Its rows are on another server, and dropping it deletes none. */
	if (get_rel_relkind(probe->partition) == RELKIND_FOREIGN_TABLE)
		return false;

	if (probe->too_late)
		comparison = ">=";
	ulid_set_first_of(&limit, ulid_time_to_ms(probe->limit, "system clock"));

	/* Without ORDER BY, the planner might pass over an index on the id. */
	query = psprintf("SELECT FROM %s WHERE %s %s %s ORDER BY %s LIMIT 1",
					 ulid_quoted_name(probe->partition),
					 key, comparison, ulid_as_literal(&limit), key);
	return ulid_finds_row(probe->partition, query, NULL);
}

static void
report_id(const UlidParent *parent, const Probe *probe)
{
	const char *side = "before";

	if (probe->too_late)
		side = "after";
	ereport(ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("table \"%s\" has ids that hold no time",
					get_rel_name(parent->relid)),
			 errdetail("Partition \"%s\" has an id that is dated %s %s. "
					   "New rows with such ids could be in the old partitions.",
					   get_rel_name(probe->partition), side,
					   timestamptz_to_str(probe->limit)),
			 errhint("Random UUIDs are such ids. Delete or replace them, or drop the partitions with DROP TABLE.")));
}

/* Return the locks that ulid_refuse_timeless_ids() needs. */
List *
ulid_locks_to_find_timeless(const UlidParent *parent)
{
	List	   *locks = NIL;
	ListCell   *cell;

	foreach(cell, list_probes(parent))
	{
		Probe	   *probe = lfirst(cell);

		locks = ulid_add_tree_locks(locks, probe->partition, AccessShareLock);
	}
	return locks;
}

/* Raise an error if the table has an id that plainly holds no time. */
void
ulid_refuse_timeless_ids(const UlidParent *parent)
{
	ListCell   *cell;

	foreach(cell, list_probes(parent))
	{
		Probe	   *probe = lfirst(cell);

		if (finds_id(parent, probe))
			report_id(parent, probe);
	}
}
