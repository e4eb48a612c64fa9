/*
 * partition.h
 *	  The partitions of a table that is partitioned by range on an id.
 */
#ifndef ULID_PARTITION_H
#define ULID_PARTITION_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

#include "catalog.h"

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
	bool		detaching;		/* by DETACH ... CONCURRENTLY */
} UlidPartition;

typedef struct UlidParent
{
	Oid			relid;
	AttrNumber	key;
	List	   *partitions;		/* in the order of their ids */
	Oid			default_partition;	/* not among those */
} UlidParent;

/* The lock that the work on this parent needs, or NoLock if there is none */
typedef LOCKMODE (*UlidLockChooser) (const UlidParent *parent, void *arg);

typedef struct UlidCalendar
{
	const char *unit;
	Interval	step;
	Datum		zone;			/* text */
} UlidCalendar;

/* calendar.c */
extern UlidCalendar ulid_calendar(const char *unit, Datum zone);

/* The period that t lies in is from *start up to, but without, the result. */
extern TimestampTz ulid_period_of(const UlidCalendar *calendar, TimestampTz t, TimestampTz *start);

/* The local date, and for hours the hour too, as part of a name */
extern char *ulid_period_label(const UlidCalendar *calendar, TimestampTz t);

/* list.c */
extern void ulid_read_parent(UlidParent *parent, Oid relid, LOCKMODE lock);
extern TimestampTz ulid_partition_since(const UlidPartition *partition);
extern TimestampTz ulid_partition_until(const UlidPartition *partition);
extern void ulid_return_partition(FunctionCallInfo fcinfo, const UlidPartition *partition);

/* locking.c */
extern bool ulid_lock_parent(UlidParent *parent, Oid relid, UlidLockChooser choose, void *arg);
extern void ulid_refuse_detaching(const UlidParent *parent, const UlidPartition *partition);
extern void ulid_hint_if_in_use(void *arg);
extern bool ulid_finds_row(Oid relid, const char *query);
extern char *ulid_as_literal(const Ulid *id);

/* foreign_keys.c */
extern List *ulid_keys_referring_to(Oid partition);
extern List *ulid_tables_linked_to(Oid partition);
extern void ulid_refuse_referring_rows(Oid partition, List *keys);

/* attach.c */
extern bool ulid_add_partition(const UlidParent *parent, UlidPartition *partition, const char *label);

#endif							/* ULID_PARTITION_H */
