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

/* A lock on a table, which a job needs */
typedef struct UlidLock
{
	Oid			relid;
	LOCKMODE	mode;
} UlidLock;

/*
 * Works out what a job has to do to this parent, and notes that in *job.
 * Returns a UlidLock for each existing table that the job's statements will
 * lock, the parent included, or NIL if there is nothing to do.
 */
typedef List *(*UlidJobPlanner) (const UlidParent *parent, void *job);

/* See ulid_try(). */
typedef bool (*UlidStep) (void *arg);
typedef bool (*UlidErrorFilter) (const ErrorData *error);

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

/* lock_list.c */
extern List *ulid_partition_tree(Oid relid);
extern List *ulid_add_lock(List *locks, Oid relid, LOCKMODE mode);
extern List *ulid_add_tree_locks(List *locks, Oid relid, LOCKMODE mode);
extern List *ulid_merge_locks(List *locks);
extern bool ulid_same_locks(List *a, List *b);

/* locking.c */
extern bool ulid_lock_for_job(UlidParent *parent, Oid relid,
							  UlidJobPlanner plan, void *job);

/* waiting.c */
extern bool ulid_lock_harmlessly(const UlidLock *lock);
extern bool ulid_holds_locks(void);
extern bool ulid_keeps_waiting(int64 milliseconds);

/* subtransaction.c */
extern bool ulid_try(UlidStep step, void *arg, UlidErrorFilter is_expected);

/* statements.c */
extern void ulid_refuse_detaching(const UlidParent *parent, const UlidPartition *partition);
extern void ulid_hint_if_in_use(void *arg);
extern bool ulid_finds_row(Oid relid, const char *query);
extern char *ulid_as_literal(const Ulid *id);

/* foreign_keys.c */
extern List *ulid_keys_referring_to(Oid partition);
extern List *ulid_key_locks_to_attach(Oid parent);
extern List *ulid_key_locks_to_drop(List *partitions);
extern void ulid_refuse_referring_rows(Oid partition, List *keys);

/* attach.c */
extern bool ulid_add_partition(const UlidParent *parent, UlidPartition *partition, const char *label);

#endif							/* ULID_PARTITION_H */
