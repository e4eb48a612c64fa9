/*
 * planner.h
 *	  Telling the planner that an index on an id is also one on its time.
 *
 * docs/planner.md follows a query through these files, and lists what they rely
 * on in the server.  Each file calls only those that are declared before it here.
 */
#ifndef ULID_PLANNER_H
#define ULID_PLANNER_H

#include "access/htup.h"
#include "catalog/pg_class.h"
#include "catalog/pg_statistic.h"
#include "nodes/extensible.h"
#include "nodes/pathnodes.h"
#include "utils/selfuncs.h"

#include "boundary/boundary.h"
#include "planner/versions.h"

/*
 * Two kinds of IndexOptInfo stand for no index of their own: the holder of a
 * relation's times (holder.c), and a described index (describe.c).  The server
 * looks up statistics by an index's OID, and other extensions look up its name.
 * So each borrows the OID of an index that always exists and that has no
 * statistics, since it is on plain columns of a catalog.
 */
#define ULID_HOLDER_OID		StatisticRelidAttnumInhIndexId
#define ULID_DESCRIBED_OID	ClassOidIndexId

/* A relation's times are an index's columns, so any more are left alone. */
#define ULID_MAX_TIMES		INDEX_MAX_KEYS

/* The same goes for a table's generated times after this many. */
#define ULID_MAX_STORED		8

/* What EXPLAIN calls the plan node of node.c */
#define ULID_SCAN_NAME		"ulid time"

/* The extension's functions that are read in queries or put into plans */
typedef enum UlidFunction
{
	ULID_TO_TIMESTAMPTZ,
	ULID_TO_TIMESTAMP,
	ULID_TO_EPOCH_MS,
	ULID_LOWER_TO_TIMESTAMPTZ,
	ULID_LOWER_TO_TIMESTAMP,
	ULID_OF_TIMESTAMPTZ,
	ULID_OF_TIMESTAMP,
	ULID_OF_DATE,
	ULID_OF_UTC_TIMESTAMP,
	ULID_OF_UTC_DATE,
	ULID_OF_EPOCH_MS,
	ULID_DAY_LIMIT,
	ULID_AS_UUID,
	ULID_FUNCTIONS
} UlidFunction;

/* The OIDs that the extension's objects have in this database */
typedef struct UlidObjects
{
	Oid			ulid;
	Oid			boundary;
	Oid			functions[ULID_FUNCTIONS];

	/* The btree families of ulid, of uuid, and of timestamps and dates */
	Oid			ulid_order;
	Oid			uuid_order;
	Oid			time_order;

	/* By btree strategy: ulid with ulid, ulid with boundary, uuid with uuid */
	Oid			with_ulid[BTMaxStrategyNumber + 1];
	Oid			with_boundary[BTMaxStrategyNumber + 1];
	Oid			with_uuid[BTMaxStrategyNumber + 1];
} UlidObjects;

/* A stored generated column that is a time of an id */
typedef struct UlidStored
{
	AttrNumber	attnum;
	AttrNumber	id;				/* the column that it is made from */
	Oid			type;			/* the result type of the cast */
	bool		ask_parents;	/* may a parent have it as a plain column? */
} UlidStored;

/* What the planner code needs to know of a table's definition */
typedef struct UlidTable
{
	Oid			relid;
	bool		may_have_id;	/* a column is 16 bytes wide */
	bool		has_uuid;		/* one of those is a uuid */
	bool		has_checks;		/* it has a CHECK constraint */
	bool		has_statistics; /* a statistics object has a cast to time */
	int			nstored;
	UlidStored	stored[ULID_MAX_STORED];
} UlidTable;

/*
 * A time of an id is an expression that is the millisecond of an id column, or
 * the day of that.  It is NULL when the id is.  A day is also NULL when its
 * zone is.
 */
typedef struct UlidTime
{
	Expr	   *expr;			/* as the query has it */
	Oid			type;			/* timestamptz, timestamp, bigint or date */
	Expr	   *zone;			/* of a day, where '' is the session's */
	Var		   *id;
	Oid			id_type;		/* ulid or uuid */
	AttrNumber	stored;			/* the generated column in it, or 0 */
	bool		in_partitions;	/* partitions were chosen by it */

	/* statistics.c sets these when the server first asks for an estimate. */
	bool		examined;
	bool		acl_ok;
	HeapTuple	statistics;
} UlidTime;

/* "time STRATEGY value", whichever way round it was written */
typedef struct UlidComparison
{
	UlidTime   *time;
	StrategyNumber strategy;
	Expr	   *value;
	bool		is_list;		/* the value is an array, for = ANY */
} UlidComparison;

/* The ids from one boundary up to, but not including, another */
typedef struct UlidSpan
{
	UlidBoundary start;
	UlidBoundary end;
} UlidSpan;

/* A row of pg_statistic that has been converted for a time */
typedef struct UlidStatistics
{
	HeapTuple	row;
	UlidBoundary last_bucket;	/* where the histogram's last bucket starts */
} UlidStatistics;

/* A copy of an index, with columns added for the times of its ids */
typedef struct UlidDescribed
{
	IndexOptInfo index;			/* must be first */
	IndexOptInfo *real;
	List	   *real_indexes;	/* all of the relation's */
	List	   *times;			/* those that it has columns for */

	/* For each column: the real one that is searched, and its time or NULL */
	int			real_column[INDEX_MAX_KEYS];
	UlidTime   *time[INDEX_MAX_KEYS];
} UlidDescribed;

/* objects.c */
extern UlidObjects ulid_objects;
extern bool ulid_objects_exist(void);
extern bool ulid_may_call_functions(PlannerInfo *root);
extern Oid	ulid_order_of(Oid type);
extern const Oid *ulid_operators_of(Oid id_type);
extern StrategyNumber ulid_strategy_among(const Oid *operators, Oid opno);
extern StrategyNumber ulid_time_strategy(Oid opno, Oid time_type);

/* expressions.c */
extern Expr *ulid_make_call(UlidFunction function, Oid type, List *args);
extern Expr *ulid_make_operator(Oid opno, void *left, void *right);
extern bool ulid_is_call_of(const Node *node, Oid funcid);
extern Node *ulid_unlabel(void *node);
extern Expr *ulid_relabel(void *node, Oid type);
extern Node *ulid_strip_precision(Node *node);
extern Var *ulid_read_cast(Node *node, Oid *type);

/* tables.c */
extern Var *ulid_read_generation(Node *expression, Oid *type);
extern UlidTable ulid_table(Oid relid);
extern bool ulid_find_stored(Oid relid, AttrNumber attnum, UlidStored *stored);

/* families.c */
extern bool ulid_partitions_agree(PlannerInfo *root, Oid relid,
								  AttrNumber attnum, AttrNumber id);

/* times.c */
extern RelOptInfo *ulid_parent_of(PlannerInfo *root, const RelOptInfo *rel);
extern Oid	ulid_table_oid(PlannerInfo *root, const RelOptInfo *rel);
extern Var *ulid_column_in_time(Node *node);
extern UlidTime *ulid_read_time(PlannerInfo *root, RelOptInfo *rel, Node *node);

/* candidates.c */
extern List *ulid_search_query(PlannerInfo *root, RelOptInfo *rel);
extern List *ulid_inherit_candidates(PlannerInfo *root, RelOptInfo *rel,
									 List *of_parent);

/* holder.c */
extern void ulid_find_times(PlannerInfo *root, RelOptInfo *rel);
extern List *ulid_times_of(const RelOptInfo *rel);
extern IndexOptInfo *ulid_hide_holder(RelOptInfo *rel);
extern void ulid_restore_holder(RelOptInfo *rel, IndexOptInfo *holder);

/* comparisons.c */
extern UlidTime *ulid_time_among(List *times, Node *operand);
extern bool ulid_read_comparison(List *times, Node *clause, UlidComparison *cmp);

/* bounds.c */
extern bool ulid_can_bound(const UlidComparison *cmp);
extern bool ulid_has_bound(const UlidComparison *cmp, bool upper);
extern Expr *ulid_compare_time(const UlidTime *time, StrategyNumber strategy,
							   Expr *value);
extern Expr *ulid_compare_id(Expr *id, StrategyNumber strategy,
							 UlidBoundary boundary);
extern List *ulid_make_bounds(const UlidComparison *cmp, Expr *id, bool fold);
extern bool ulid_estimate_bound(PlannerInfo *root, const UlidComparison *cmp,
								bool upper, UlidBoundary *boundary);
extern Expr *ulid_as_uuid_condition(Node *clause);

/* lists.c */
extern List *ulid_range_of_list(PlannerInfo *root, const UlidComparison *list);
extern Expr *ulid_spell_out(PlannerInfo *root, const UlidComparison *list,
							int max_arms);

/* conditions.c */
extern Expr *ulid_searchable(PlannerInfo *root, const RelOptInfo *rel,
							 List *times, Expr *clause);
extern List *ulid_ranges_of(PlannerInfo *root, List *times, Expr *clause);
extern List *ulid_implied_bounds(PlannerInfo *root, const RelOptInfo *rel,
								 List *times, List *clauses, bool fold);

/* histograms.c */
extern UlidStatistics ulid_convert_statistics(HeapTuple source,
											  const UlidTime *time,
											  UlidBoundary end);
extern bool ulid_has_own_statistics(const UlidTime *time);

/* statistics.c */
extern bool ulid_examine_time(PlannerInfo *root, UlidTime *time,
							  VariableStatData *data);

/* node.c */
extern const CustomScanMethods ulid_scan_methods;

/* scan.c */
extern void ulid_filter_by_id(IndexPath *path, List *times);
extern Path *ulid_finish_path(IndexPath *path, List *times);

/* search.c */
extern void ulid_translate_and_cost(PlannerInfo *root, IndexPath *path,
									double loops, Cost *startup, Cost *total,
									Selectivity *selectivity,
									double *correlation, double *pages);

/* describe.c */
extern void ulid_keep_to_bitmaps(IndexOptInfo *index, bool may_make_list);
extern List *ulid_times_served(const IndexOptInfo *real, List *times);
extern void *ulid_pick_elements(const void *array, size_t size,
								const int *positions, int count);
extern List *ulid_describe_index(PlannerInfo *root, IndexOptInfo *real,
								 List *times, List *restrictions,
								 bool may_make_list);

/* indexes.c */
extern void ulid_add_index_paths(PlannerInfo *root, RelOptInfo *rel);

/* partitions.c */
extern bool ulid_has_id_key(const RelOptInfo *rel);
extern List *ulid_live_partitions(const RelOptInfo *rel);
extern List *ulid_common_times(PlannerInfo *root, const RelOptInfo *rel);
extern void ulid_check_partition(PlannerInfo *root, RelOptInfo *rel);

/* pruning.c */
extern void ulid_prepare_pruning(PlannerInfo *root, RelOptInfo *rel);
extern void ulid_withdraw_bounds(RelOptInfo *rel);
extern void ulid_prepare_late_pruning(PlannerInfo *root, RelOptInfo *rel);
extern bool ulid_is_excluded(PlannerInfo *root, RelOptInfo *rel);

/* appends.c */
extern void ulid_add_ordered_appends(PlannerInfo *root, RelOptInfo *rel);
extern void ulid_add_final_appends(PlannerInfo *root, RelOptInfo *input,
								   RelOptInfo *output);

/* hooks.c */
extern void ulid_install_planner_hooks(void);

#endif							/* ULID_PLANNER_H */
