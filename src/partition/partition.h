/*
 * partition.h
 *	  The partitions of a table that is partitioned by range on an id.
 *
 * The three SQL functions are in list.c, create.c and drop.c.  A call of one of
 * the last two is a "job", and has three stages.  It plans its work from the
 * bounds of the partitions that exist.  It takes every lock that the work
 * needs, as locking.c explains.  Then it runs ordinary SQL statements.
 */
#ifndef ULID_PARTITION_H
#define ULID_PARTITION_H

#include "nodes/parsenodes.h"
#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

#include "catalog.h"

/* One bound of a partition */
typedef struct UlidEdge
{
	PartitionRangeDatumKind kind;	/* MINVALUE, a value or MAXVALUE */
	Ulid		id;				/* the value, if there is one */
} UlidEdge;

/* A partition holds the ids from lower up to, but without, upper. */
typedef struct UlidPartition
{
	Oid			relid;			/* InvalidOid until it has been created */
	UlidEdge	lower;
	UlidEdge	upper;
	bool		detaching;		/* is DETACH ... CONCURRENTLY pending? */
} UlidPartition;

/* A partitioned table, as ulid_read_parent() found it */
typedef struct UlidParent
{
	Oid			relid;
	AttrNumber	key;			/* the column that it is partitioned on */
	List	   *partitions;		/* of UlidPartition, oldest first */
	Oid			default_partition;	/* not in that list; InvalidOid if none */
	List	   *locks;			/* of UlidLock, set by ulid_lock_for_job() */
} UlidParent;

/* A way to divide time into periods, such as the days of New York */
typedef struct UlidCalendar
{
	const char *unit;			/* as date_trunc() takes it */
	Interval	step;			/* one such unit */
	Datum		zone;			/* the time zone's name, as text */
} UlidCalendar;

/* A period lasts from start up to, but without, end. */
typedef struct UlidPeriod
{
	TimestampTz start;
	TimestampTz end;
} UlidPeriod;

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

/* These are the arguments of ulid_try(). */
typedef bool (*UlidStep) (void *arg);
typedef bool (*UlidErrorFilter) (const ErrorData *error);

/* attach.c */
extern bool ulid_add_partition(const UlidParent *parent,
							   UlidPartition *partition, const char *label);

/* calendar.c */
extern UlidCalendar ulid_calendar(const char *unit, Datum zone);
extern UlidPeriod ulid_period_of(const UlidCalendar *calendar,
								 TimestampTz time);
extern char *ulid_period_label(const UlidCalendar *calendar, TimestampTz time);

/* foreign_keys.c */
extern List *ulid_keys_referring_to(Oid partition);
extern List *ulid_key_locks_to_attach(Oid parent);
extern List *ulid_key_locks_to_drop(List *partitions);

/* list.c */
extern void ulid_read_parent(UlidParent *parent, Oid relid, LOCKMODE lock);
extern TimestampTz ulid_partition_since(const UlidPartition *partition);
extern TimestampTz ulid_partition_until(const UlidPartition *partition);
extern void ulid_refuse_detaching(const UlidParent *parent,
								  const UlidPartition *partition);
extern void ulid_refuse_detaching_below(Oid relid);
extern void ulid_return_partition(FunctionCallInfo fcinfo,
								  const UlidPartition *partition);

/* lock_list.c */
extern List *ulid_partition_tree(Oid relid);
extern List *ulid_add_lock(List *locks, Oid relid, LOCKMODE mode);
extern List *ulid_add_tree_locks(List *locks, Oid relid, LOCKMODE mode);
extern List *ulid_merge_locks(List *locks);
extern bool ulid_same_locks(List *a, List *b);

/* locking.c */
extern bool ulid_lock_for_job(UlidParent *parent, Oid relid,
							  UlidJobPlanner plan, void *job);

/* missing.c */
extern List *ulid_missing_partitions(const UlidParent *parent,
									 const UlidCalendar *calendar,
									 TimestampTz since, TimestampTz until);

/* referring_rows.c */
extern void ulid_refuse_referring_rows(Oid partition, List *keys);

/* statements.c */
extern void ulid_run_statements(const UlidParent *parent, UlidStep step, void *job);
extern bool ulid_finds_row(Oid relid, const char *query, Node *condition);
extern char *ulid_as_literal(const Ulid *id);

/* subtransaction.c */
extern bool ulid_try(UlidStep step, void *arg, UlidErrorFilter is_expected);

/* timeless.c */
extern List *ulid_locks_to_find_timeless(const UlidParent *parent);
extern void ulid_refuse_timeless_ids(const UlidParent *parent);

/* waiting.c */
extern bool ulid_lock_patiently(UlidLock *lock);
extern bool ulid_lock_briefly(const UlidLock *lock);
extern bool ulid_would_deadlock(const UlidLock *lock);
extern bool ulid_keeps_waiting(int64 milliseconds);

/* watch.c */
extern bool ulid_watch(UlidStep step, void *arg);

#endif							/* ULID_PARTITION_H */
