/*
 * partition.h
 *	  The partitions of a table that is partitioned by range on an id.
 */
#ifndef ULID_PARTITION_H
#define ULID_PARTITION_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

#include "ulid.h"

/* A partition's bound */
typedef struct UlidEdge
{
	int			infinite;		/* -1 for MINVALUE, 1 for MAXVALUE, else 0 */
	Ulid		id;				/* if it is finite */
} UlidEdge;

/* The ids from lower up to, but without, upper */
typedef struct UlidPartition
{
	Oid			relid;
	UlidEdge	lower;
	UlidEdge	upper;
} UlidPartition;

/* list.c */
extern List *ulid_read_partitions(Oid parent, LOCKMODE lock, Oid *default_partition);
extern TimestampTz ulid_partition_since(const UlidPartition *partition);
extern TimestampTz ulid_partition_until(const UlidPartition *partition);
extern void ulid_return_partition(FunctionCallInfo fcinfo, const UlidPartition *partition);

/* command.c */
extern List *ulid_start_maintenance(FunctionCallInfo fcinfo, Oid *default_partition);
extern char *ulid_quoted_name(Oid relid);
extern void ulid_run(const char *statement);

#endif							/* ULID_PARTITION_H */
