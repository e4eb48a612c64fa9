/*
 * id_time.h
 *	  A time of an id: an expression that is the millisecond of an id column.
 *
 * It never falls as the id rises, and is NULL just when the id is.
 */
#ifndef ULID_ID_TIME_H
#define ULID_ID_TIME_H

#include "planner/planner.h"

typedef struct UlidTime
{
	Node	   *expr;			/* as the query has it */
	Oid			type;			/* timestamptz, timestamp in UTC, or bigint */
	Var		   *id;				/* a ulid or a uuid, or a domain over either */
	Oid			ulid;			/* the type */
	Oid			schema;			/* the extension's */
} UlidTime;

/* A stored generated column that is a time of an id */
typedef struct UlidStoredTime
{
	AttrNumber	attnum;
	AttrNumber	id;
	Oid			type;
	Oid			ulid;
	Oid			schema;
} UlidStoredTime;

/* What the catalogs say of a table and of those below it */
typedef struct UlidTable
{
	int			nstored;
	UlidStoredTime stored[8];	/* any more are left alone */
	bool		children_agree; /* all have those, and none is foreign */
	bool		has_statistics; /* on a cast to time */
	bool		checks_time;	/* in a CHECK of its own */
	bool		divided_by_time;	/* by a partition key or a child's CHECK */
	bool		indexes_time;	/* it or a child */
	List	   *descendants;	/* OIDs; good until the next look-up */
} UlidTable;

/* id_time.c */
extern Var *ulid_column_under(Node *node, Index relid);
extern bool ulid_read_cast(Node *node, Index relid, UlidTime *time);
extern bool ulid_time_of(PlannerInfo *root, RelOptInfo *rel, Node *node, UlidTime *time);
extern List *ulid_times_in_classes(PlannerInfo *root, RelOptInfo *rel);
extern Var *ulid_stored_time_of(PlannerInfo *root, RelOptInfo *rel, const Var *id);
extern RelOptInfo *ulid_parent_of(PlannerInfo *root, const RelOptInfo *rel);
extern void ulid_recheck_child(PlannerInfo *root, const RelOptInfo *rel);

/* What can be told from a table's columns at a glance */
typedef struct UlidColumns
{
	Oid			relid;
	bool		may_have_id;
	bool		has_stored;		/* a generated column */
} UlidColumns;

/* table.c */
extern UlidColumns ulid_columns(Oid relid);
extern UlidTable ulid_table(Oid relid);

#endif							/* ULID_ID_TIME_H */
