/*
 * list.c
 *	  Read a table's partitions, and the times that they hold.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/fmgroids.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "milliseconds.h"
#include "partition/partition.h"

PG_FUNCTION_INFO_V1(ulid_partitions);

/* Returns the key column. */
static AttrNumber
check_key(Relation rel)
{
	PartitionKey key;

	if (rel->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("\"%s\" is not a partitioned table", RelationGetRelationName(rel))));

	/*
	 * The comparator settles both the type, through any domain, and its
	 * order.
	 */
	key = RelationGetPartitionKey(rel);
	if (key->strategy != PARTITION_STRATEGY_RANGE || key->partnatts != 1 ||
		key->partattrs[0] == InvalidAttrNumber || (key->partsupfunc[0].fn_addr != ulid_cmp && key->partsupfunc[0].fn_oid != F_UUID_CMP))
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("table \"%s\" is not partitioned by range on one ulid or uuid column",
						RelationGetRelationName(rel))));
	return key->partattrs[0];
}

static UlidEdge
read_edge(PartitionBoundInfo bounds, int i)
{
	UlidEdge	edge = {.infinite = bounds->kind[i][0]};

	if (bounds->kind[i][0] == PARTITION_RANGE_DATUM_VALUE)
		edge.id = *DatumGetUlidP(bounds->datums[i][0]);
	return edge;
}

/* The result is current whatever the transaction's snapshot.  The lock is kept. */
void
ulid_read_parent(UlidParent *parent, Oid relid, LOCKMODE lock)
{
	Relation	rel = try_relation_open(relid, lock);
	AttrNumber	key;
	PartitionDesc description;
	PartitionBoundInfo bounds;
	ListCell   *cell;

	if (rel == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_TABLE),
				 errmsg("relation with OID %u does not exist", relid)));
	key = check_key(rel);

	description = RelationGetPartitionDesc(rel, false);
	bounds = description->boundinfo;
	*parent = (UlidParent)
	{
		relid, key, NIL, get_default_oid_from_partdesc(description)
	};

	/* Each bound is listed with the partition that ends at it, if any. */
	for (int i = 1; bounds != NULL && i < bounds->ndatums; i++)
	{
		UlidPartition *partition;

		if (bounds->indexes[i] < 0)
			continue;
		partition = palloc(sizeof(UlidPartition));
		partition->relid = description->oids[bounds->indexes[i]];
		partition->lower = read_edge(bounds, i - 1);
		partition->upper = read_edge(bounds, i);
		partition->detaching = description->detached_exist;
		parent->partitions = lappend(parent->partitions, partition);
	}
	relation_close(rel, NoLock);

	/*
	 * Apart from that loop, since reading a catalog may replace the
	 * description
	 */
	foreach(cell, parent->partitions)
	{
		UlidPartition *partition = lfirst(cell);

		partition->detaching = partition->detaching && PartitionHasPendingDetach(partition->relid);
	}
}

TimestampTz
ulid_partition_since(const UlidPartition *partition)
{
	return partition->lower.infinite ? DT_NOBEGIN : ulid_get_time(&partition->lower.id);
}

/* Later than every id it can hold, so a bound inside a millisecond rounds up */
TimestampTz
ulid_partition_until(const UlidPartition *partition)
{
	const Ulid *id = &partition->upper.id;
	Ulid		first;

	if (partition->upper.infinite)
		return DT_NOEND;
	ulid_set_first_of(&first, ulid_get_ms(id));
	return ulid_get_time(id) + (ulid_compare(id, &first) > 0 ? ULID_USECS_PER_MS : 0);
}

static void
return_row(FunctionCallInfo fcinfo, Oid relid, const UlidPartition *range)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum		values[3] = {ObjectIdGetDatum(relid)};
	bool		nulls[3] = {false, range == NULL, range == NULL};

	if (range != NULL)
	{
		values[1] = TimestampTzGetDatum(ulid_partition_since(range));
		values[2] = TimestampTzGetDatum(ulid_partition_until(range));
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

void
ulid_return_partition(FunctionCallInfo fcinfo, const UlidPartition *partition)
{
	return_row(fcinfo, partition->relid, partition);
}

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

		/* New queries no longer see it either. */
		if (!partition->detaching)
			ulid_return_partition(fcinfo, partition);
	}
	if (OidIsValid(parent.default_partition))
		return_row(fcinfo, parent.default_partition, NULL);
	return (Datum) 0;
}
