/*
 * list.c
 *	  ulid_partitions(): read a table's partitions and the times that they hold.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "milliseconds.h"
#include "partition/partition.h"

PG_FUNCTION_INFO_V1(ulid_partitions);

/* Is this a range on one column, whose values are 16 bytes in time order? */
static bool
is_range_of_ids(PartitionKey key)
{
	FmgrInfo   *comparator = &key->partsupfunc[0];

	if (key->strategy != PARTITION_STRATEGY_RANGE || key->partnatts != 1)
		return false;

	/* An expression has no column number. */
	if (key->partattrs[0] == InvalidAttrNumber)
		return false;

	/* The comparator settles the type, under any domain, and its order. */
	return comparator->fn_addr == ulid_cmp || comparator->fn_oid == F_UUID_CMP;
}

/* Return the id column that a table is partitioned on, or raise an error. */
static AttrNumber
key_column(Relation rel)
{
	PartitionKey key;

	if (rel->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("\"%s\" is not a partitioned table",
						RelationGetRelationName(rel))));

	key = RelationGetPartitionKey(rel);
	if (!is_range_of_ids(key))
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("table \"%s\" is not partitioned by range on one ulid or uuid column",
						RelationGetRelationName(rel))));
	return key->partattrs[0];
}

static UlidEdge
read_edge(PartitionBoundInfo bounds, int i)
{
	UlidEdge	edge = {0};

	edge.kind = bounds->kind[i][0];
	if (edge.kind == PARTITION_RANGE_DATUM_VALUE)
		edge.id = *DatumGetUlidP(bounds->datums[i][0]);
	return edge;
}

/*
 * Return a UlidPartition for each partition but the default, oldest first.
 *
 * The server keeps all the distinct bounds in one sorted array.  indexes[i] is
 * the partition that lies between bounds i - 1 and i, or -1 for a gap.
 */
static List *
read_partitions(PartitionDesc description)
{
	PartitionBoundInfo bounds = description->boundinfo;
	List	   *partitions = NIL;

	if (bounds == NULL)
		return NIL;

	for (int i = 1; i < bounds->ndatums; i++)
	{
		UlidPartition *partition;

		if (bounds->indexes[i] < 0)
			continue;

		partition = palloc0(sizeof(UlidPartition));
		partition->relid = description->oids[bounds->indexes[i]];
		partition->lower = read_edge(bounds, i - 1);
		partition->upper = read_edge(bounds, i);
		partitions = lappend(partitions, partition);
	}
	return partitions;
}

static void
mark_detaching(List *partitions)
{
	ListCell   *cell;

	foreach(cell, partitions)
	{
		UlidPartition *partition = lfirst(cell);

		partition->detaching = ulid_attachment_of(partition->relid) == NULL;
	}
}

/*
 * Lock a table, check that it is partitioned on an id, and fill in *parent.
 * The lock is kept.  Pass NoLock if the caller holds one.
 *
 * The partitions come from the relation cache, so they are current whatever the
 * transaction's snapshot.  A query on the catalogs would not be.
 */
void
ulid_read_parent(UlidParent *parent, Oid relid, LOCKMODE lock)
{
	Relation	rel = try_relation_open(relid, lock);
	PartitionDesc description;

	if (rel == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_TABLE),
				 errmsg("relation with OID %u does not exist", relid)));

	parent->relid = relid;
	parent->key = key_column(rel);

	/* Ask for the partitions whose detach is pending too. */
	description = RelationGetPartitionDesc(rel, false);
	parent->partitions = read_partitions(description);
	parent->default_partition = get_default_oid_from_partdesc(description);

	/* This comes last, since reading a catalog may replace the description. */
	if (description->detached_exist)
		mark_detaching(parent->partitions);

	relation_close(rel, NoLock);
}

/* Return the time of the first id that a partition can hold. */
TimestampTz
ulid_partition_since(const UlidPartition *partition)
{
	if (partition->lower.kind != PARTITION_RANGE_DATUM_VALUE)
		return DT_NOBEGIN;
	return ulid_get_time(&partition->lower.id);
}

/* Return the first time that is later than every id a partition can hold. */
TimestampTz
ulid_partition_until(const UlidPartition *partition)
{
	const Ulid *bound = &partition->upper.id;
	TimestampTz until;
	Ulid		first;

	if (partition->upper.kind != PARTITION_RANGE_DATUM_VALUE)
		return DT_NOEND;
	until = ulid_get_time(bound);

	/* A bound such as ulid_max(t) leaves some ids of t in the partition. */
	ulid_set_first_of(&first, ulid_get_ms(bound));
	if (ulid_compare(bound, &first) > 0)
		until += ULID_USECS_PER_MS;
	return until;
}

static void
report_detaching(Oid parent, Oid partition)
{
	ereport(ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("partition \"%s\" is being detached", get_rel_name(partition)),
			 errhint("Wait for that to end. If it was interrupted, run: "
					 "ALTER TABLE %s DETACH PARTITION %s FINALIZE",
					 ulid_quoted_name(parent), ulid_quoted_name(partition))));
}

/*
 * Raise an error if a partition's detach is pending.  A job can do nothing
 * right with it: it takes no new rows, yet its range is not free for another,
 * and whoever is detaching it wants to keep its rows.
 */
void
ulid_refuse_detaching(const UlidParent *parent, const UlidPartition *partition)
{
	if (partition->detaching)
		report_detaching(parent->relid, partition->relid);
}

/* Raise that error if a detach is pending at any level below a locked table. */
void
ulid_refuse_detaching_below(Oid relid)
{
	List	   *links = ulid_rows_of(InheritsRelationId, InheritsParentIndexId,
									 Anum_pg_inherits_inhparent, relid);
	ListCell   *cell;

	check_stack_depth();
	foreach(cell, links)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_inherits link = (Form_pg_inherits) GETSTRUCT(row);

		if (link->inhdetachpending)
			report_detaching(relid, link->inhrelid);
		if (get_rel_relkind(link->inhrelid) == RELKIND_PARTITIONED_TABLE)
			ulid_refuse_detaching_below(link->inhrelid);
	}

	/* A job asks this again for each partition that it drops. */
	list_free_deep(links);
}

/* Add the row (partition, since, until) to a function's result. */
void
ulid_return_partition(FunctionCallInfo fcinfo, const UlidPartition *partition)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum		values[3];
	bool		nulls[3] = {false, false, false};

	values[0] = ObjectIdGetDatum(partition->relid);
	values[1] = TimestampTzGetDatum(ulid_partition_since(partition));
	values[2] = TimestampTzGetDatum(ulid_partition_until(partition));
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* Add such a row for the default partition, which has no times. */
static void
return_default_partition(FunctionCallInfo fcinfo, Oid relid)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum		values[3] = {ObjectIdGetDatum(relid)};
	bool		nulls[3] = {false, true, true};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* ulid_partitions(parent) */
Datum
ulid_partitions(PG_FUNCTION_ARGS)
{
	UlidParent	parent;
	ListCell   *cell;

	ulid_read_parent(&parent, PG_GETARG_OID(0), AccessShareLock);
	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, parent.partitions)
	{
		UlidPartition *partition = lfirst(cell);

		/* New queries on the parent leave out one that is being detached. */
		if (!partition->detaching)
			ulid_return_partition(fcinfo, partition);
	}
	if (OidIsValid(parent.default_partition))
		return_default_partition(fcinfo, parent.default_partition);
	return (Datum) 0;
}
