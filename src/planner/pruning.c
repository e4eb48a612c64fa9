/*
 * pruning.c
 *	  Skip the partitions that a condition on a time rules out.
 *
 * The server prunes by a relation's conditions on its partition key, which is
 * the id.  So the bounds on the id that follow from a time are lent to the
 * partitioned table as further conditions.  They serve only for pruning, and no
 * scan ever tests them.
 *
 * The server prunes twice.  While planning, it does so before it makes a table's
 * children, which inherit the table's conditions; those bounds are therefore
 * withdrawn again as the first child is made.  For pruning as the query runs, it
 * reads the conditions after the children have their paths; those bounds can
 * stay, since an Append tests no condition.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"
#include "utils/typcache.h"

#include "planner/planner.h"

/*
 * Bounds that must be withdrawn are marked by this security level.  It is the
 * one field that survives when the server copies a condition for a child, and no
 * real condition has a level near it.
 */
#define TO_WITHDRAW 1000000

/*
 * Adds a bound to a relation's conditions.  Pruning reads only the clause, so
 * the rest of make_restrictinfo()'s work, costly for a long OR, is left out.
 */
static void
lend(RelOptInfo *rel, Expr *bound, Index security_level)
{
	RestrictInfo *info = makeNode(RestrictInfo);

	info->clause = bound;
	info->security_level = security_level;
	info->clause_relids = bms_copy(rel->relids);
	info->required_relids = bms_copy(rel->relids);

	/* These three are not known yet. */
	info->eval_cost.startup = -1;
	info->norm_selec = -1;
	info->outer_selec = -1;

	rel->baserestrictinfo = lappend(rel->baserestrictinfo, info);
}

static void
lend_each(RelOptInfo *rel, List *bounds, Index security_level)
{
	ListCell   *cell;

	foreach(cell, bounds)
		lend(rel, lfirst(cell), security_level);
}

/* Takes back the bounds that were lent for pruning while planning. */
void
ulid_withdraw_bounds(RelOptInfo *rel)
{
	ListCell   *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);

		if (info->security_level == TO_WITHDRAW)
			rel->baserestrictinfo = foreach_delete_current(rel->baserestrictinfo, cell);
	}
}

/*
 * Could any condition on the relation give a bound?  That takes a time, or a
 * uuid column that is compared with a ulid.  Most queries stop here.
 */
static bool
may_have_bounds(PlannerInfo *root, const RelOptInfo *rel)
{
	return ulid_times_of(rel) != NIL || ulid_table(ulid_table_oid(root, rel)).has_uuid;
}

/*
 * Must a row on one side of a join pass the join's conditions to count?  The
 * server has turned right joins into left joins by now.
 */
static bool
join_filters_side(const JoinExpr *join, bool is_right)
{
	if (join->jointype == JOIN_INNER || join->jointype == JOIN_SEMI)
		return true;
	return is_right && join->jointype != JOIN_FULL;
}

/*
 * Adds to *clauses the conditions in a part of the join tree that each of the
 * relation's rows must pass to count.  Returns whether the relation is in that
 * part.  An outer join may put NULLs in place of a pruned row, but no bound is
 * true for those, and so neither is the condition that it came from.
 */
static bool
gather_conditions(const RelOptInfo *rel, Node *node, List **clauses)
{
	JoinExpr   *join;
	bool		is_right;

	if (IsA(node, RangeTblRef))
		return ((RangeTblRef *) node)->rtindex == (int) rel->relid;

	if (IsA(node, FromExpr))
	{
		FromExpr   *from = (FromExpr *) node;
		ListCell   *cell;

		foreach(cell, from->fromlist)
		{
			if (gather_conditions(rel, lfirst(cell), clauses))
			{
				*clauses = list_concat(*clauses, castNode(List, from->quals));
				return true;
			}
		}
		return false;
	}

	join = castNode(JoinExpr, node);
	is_right = gather_conditions(rel, join->rarg, clauses);
	if (!is_right && !gather_conditions(rel, join->larg, clauses))
		return false;
	if (join_filters_side(join, is_right))
		*clauses = list_concat(*clauses, castNode(List, join->quals));
	return true;
}

/* Returns clauses of a parent in the terms of the child that "link" is for. */
static List *
for_child(PlannerInfo *root, List *clauses, AppendRelInfo *link)
{
	return (List *) adjust_appendrel_attrs(root, (Node *) clauses, 1, &link);
}

/* Returns the conditions that the server is going to give a new relation. */
static List *
coming_conditions(PlannerInfo *root, const RelOptInfo *rel)
{
	RelOptInfo *parent = ulid_parent_of(root, rel);
	List	   *clauses = NIL;
	ListCell   *cell;

	if (parent == NULL)
		gather_conditions(rel, (Node *) root->parse->jointree, &clauses);
	else
		clauses = for_child(root, extract_actual_clauses(parent->baserestrictinfo, false),
							root->append_rel_array[rel->relid]);

	foreach(cell, planner_rt_fetch(rel->relid, root)->securityQuals)
		clauses = list_concat(clauses, lfirst(cell));
	return clauses;
}

/* Returns the bounds for a new relation that mention no other relation. */
static List *
early_bounds(PlannerInfo *root, const RelOptInfo *rel)
{
	List	   *clauses = coming_conditions(root, rel);
	List	   *times;
	List	   *bounds = NIL;
	ListCell   *cell;

	if (clauses == NIL)
		return NIL;

	times = ulid_common_times(root, rel);
	foreach(cell, ulid_implied_bounds(root, rel, times, clauses, true))
	{
		if (bms_is_subset(pull_varnos(root, lfirst(cell)), rel->relids))
			bounds = lappend(bounds, lfirst(cell));
	}
	return bounds;
}

/*
 * Is each child of this parent a table?  Before 19, the server calls our hook
 * for no other member of a UNION ALL.  Such a member would inherit the bounds
 * that were lent for the member before it.
 */
static bool
all_members_are_tables(PlannerInfo *root, const RelOptInfo *parent)
{
	ListCell   *cell;

	if (parent->rtekind == RTE_RELATION)
		return true;

	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *link = lfirst(cell);

		if (link->parent_relid == parent->relid &&
			planner_rt_fetch(link->child_relid, root)->rtekind != RTE_RELATION)
			return false;
	}
	return true;
}

/*
 * Lends a child's bounds to its parent.  The server is about to replace the
 * child's conditions with copies of the parent's, so this is the only way in.
 *
 * The bounds hold for this child alone.  If they contradict each other, the
 * server must not conclude that the whole parent is empty.  So they are wrapped
 * in a cast from boolean to boolean, through which it proves nothing.  It
 * simplifies the child's copy, which removes the cast there.
 */
static void
lend_through_parent(RelOptInfo *parent, List *bounds)
{
	RelabelType *wrapped = makeRelabelType(make_ands_explicit(bounds), BOOLOID, -1,
										   InvalidOid, COERCE_IMPLICIT_CAST);

	lend(parent, (Expr *) wrapped, TO_WITHDRAW);
}

/*
 * Lends a relation the bounds for pruning while the query is planned.  The
 * relation has just been made and has no conditions yet, but the server calls no
 * later hook before it prunes.
 */
void
ulid_prepare_pruning(PlannerInfo *root, RelOptInfo *rel)
{
	RelOptInfo *parent = ulid_parent_of(root, rel);
	List	   *bounds;

	if (!ulid_has_id_key(rel) || !may_have_bounds(root, rel))
		return;
	bounds = early_bounds(root, rel);
	if (bounds == NIL)
		return;

	if (parent == NULL)
		lend_each(rel, bounds, TO_WITHDRAW);
	else if (all_members_are_tables(root, parent))
		lend_through_parent(parent, bounds);
}

/*
 * Has another extension put a node of its own over the table's children?
 * TimescaleDB does.  Its tables have no partition key that the server knows of,
 * and that node skips children by the table's conditions.
 */
static bool
has_custom_append(const RelOptInfo *rel)
{
	return rel->top_parent_relids == NULL && rel->pathlist != NIL &&
		IsA(linitial(rel->pathlist), CustomPath);
}

/* Could bounds on an id rule out a child of the table, at any level? */
static bool
is_divided_by_id(const RelOptInfo *rel)
{
	ListCell   *cell;

	if (ulid_has_id_key(rel) || has_custom_append(rel))
		return true;
	if (rel->part_scheme == NULL)
		return false;

	foreach(cell, ulid_live_partitions(rel))
	{
		if (is_divided_by_id(lfirst(cell)))
			return true;
	}
	return false;
}

static List *late_bounds(PlannerInfo *root, RelOptInfo *rel, List *clauses, bool fold);

/* Does the work of late_bounds() for the partitioned members of a UNION ALL. */
static List *
late_bounds_of_members(PlannerInfo *root, RelOptInfo *rel, List *clauses, bool fold)
{
	List	   *bounds = NIL;
	ListCell   *cell;

	/* Otherwise the members were not pruned while the query was planned. */
	if (!all_members_are_tables(root, rel))
		fold = false;

	foreach(cell, root->append_rel_list)
	{
		AppendRelInfo *link = lfirst(cell);
		RelOptInfo *member;

		if (link->parent_relid != rel->relid)
			continue;
		member = root->simple_rel_array[link->child_relid];
		if (member == NULL || IS_DUMMY_REL(member))
			continue;
		if (!planner_rt_fetch(member->relid, root)->inh)
			continue;
		bounds = list_concat(bounds, late_bounds(root, member,
												 for_child(root, clauses, link), fold));
	}
	return bounds;
}

/*
 * Returns the bounds that follow from clauses on a relation that has children.
 *
 * "fold" turns bounds into constants where it can.  As the query runs, the server
 * ignores constants, since it takes it that they were used in planning.  So "fold"
 * must be false if a constant could still rule out a partition.
 */
static List *
late_bounds(PlannerInfo *root, RelOptInfo *rel, List *clauses, bool fold)
{
	if (rel->rtekind != RTE_RELATION)
		return late_bounds_of_members(root, rel, clauses, fold);
	if (!may_have_bounds(root, rel) || !is_divided_by_id(rel))
		return NIL;

	/* With one partition left, there is no choice of them to narrow. */
	if (bms_num_members(rel->live_parts) == 1)
		fold = true;
	return ulid_implied_bounds(root, rel, ulid_common_times(root, rel), clauses, fold);
}

/*
 * Has the relation an equality among its conditions?  That may have come through
 * a join, as in "created_at = at AND at = t".  It was then not in the join tree,
 * and no partition has been pruned by it.
 */
static bool
has_equality(const RelOptInfo *rel)
{
	ListCell   *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		if (lfirst_node(RestrictInfo, cell)->mergeopfamilies != NIL)
			return true;
	}
	return false;
}

/*
 * May a Memoize node cache the relation's rows by our bounds?  Early releases of
 * 16 would count the bounds as a third table's conditions, and would then keep
 * only the first row of a join that those make unique.
 */
static bool
may_memoize(PlannerInfo *root, const RelOptInfo *rel, const ParamPathInfo *join)
{
	if (PG_VERSION_NUM / 10000 != 16)
		return true;
	return bms_is_subset(root->all_baserels, bms_union(join->ppi_req_outer, rel->relids));
}

/* Lends the bounds that follow from the conditions of a nested loop. */
static void
lend_to_join(PlannerInfo *root, RelOptInfo *rel, ParamPathInfo *join)
{
	List	   *clauses = extract_actual_clauses(join->ppi_clauses, false);
	ListCell   *cell;

	foreach(cell, late_bounds(root, rel, clauses, true))
	{
		RestrictInfo *info = ulid_make_restrictinfo(root, lfirst(cell), 0);

		/*
		 * The server uses Memoize only if each condition is an operator with
		 * this relation on one side, and on the other a value of the outer
		 * relations that can be hashed.
		 */
		if (is_opclause(info->clause))
		{
			Oid			type = exprType(get_rightop(info->clause));

			if (bms_is_empty(info->right_relids))
				continue;
			info->left_relids = rel->relids;
			if (may_memoize(root, rel, join))
				info->right_hasheqoperator = lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
		}
		join->ppi_clauses = lappend(join->ppi_clauses, info);
	}
}

/*
 * Lends a relation the bounds for pruning as the query runs.  Its children must
 * have their paths already, so that none of them inherits the bounds.
 */
void
ulid_prepare_late_pruning(PlannerInfo *root, RelOptInfo *rel)
{
	List	   *clauses;
	ListCell   *cell;

	if (rel->rtekind == RTE_RELATION && !may_have_bounds(root, rel))
		return;

	clauses = extract_actual_clauses(rel->baserestrictinfo, false);
	if (clauses != NIL)
		lend_each(rel, late_bounds(root, rel, clauses, !has_equality(rel)), 0);

	foreach(cell, rel->ppilist)
		lend_to_join(root, rel, lfirst(cell));
}

/*
 * Does a CHECK constraint on the id rule out a child table?  The server is asked
 * about a copy of the relation, whose only conditions are the bounds.
 */
bool
ulid_is_excluded(PlannerInfo *root, RelOptInfo *rel)
{
	List	   *clauses = extract_actual_clauses(rel->baserestrictinfo, false);
	RelOptInfo	copy = *rel;
	List	   *bounds;

	/* TimescaleDB takes away a compressed chunk's indexes, and so its holder. */
	if (copy.indexlist == NIL)
		ulid_find_times(root, &copy);

	bounds = ulid_implied_bounds(root, rel, ulid_times_of(&copy), clauses, true);
	if (bounds == NIL)
		return false;

	copy.baserestrictinfo = NIL;
	lend_each(&copy, bounds, 0);
	return relation_excluded_by_constraints(root, &copy, planner_rt_fetch(rel->relid, root));
}
