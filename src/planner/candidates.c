/*
 * candidates.c
 *	  Collect the expressions in a query that may be times of a relation's ids.
 *
 * A candidate is a column of a type that a time can have, or an expression that
 * is written like a time.  Whether it is one depends on the table, and can
 * differ between the members of a UNION ALL.  times.c decides that.
 *
 * Candidates are copies, because the server changes a query's nodes in place.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "planner/planner.h"

typedef struct CandidateSearch
{
	PlannerInfo *root;
	RelOptInfo *rel;
	List	   *columns;
	Bitmapset  *column_numbers;
	List	   *expressions;	/* at most ULID_MAX_TIMES */
} CandidateSearch;

/* A type that a user made could be a domain over a time's. */
static bool
may_be_type_of_time(Oid type)
{
	if (type >= FirstNormalObjectId)
		return type != ulid_objects.ulid;
	return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == INT8OID;
}

/*
 * Can conditions on this column end up on the relation?  From 18 the server
 * removes a self-join on a key after our hook has run, and moves the conditions
 * of one alias to the other.
 *
 * It is the column that counts, not a placeholder around it.  Before 18, one that
 * is worked out at this table can hold another's column, from a LATERAL reference.
 */
static bool
concerns_relation(const CandidateSearch *search, const Var *column)
{
	const RangeTblEntry *own;
	const RangeTblEntry *other;

	if (column->varlevelsup != 0 || column->varattno <= 0)
		return false;
	if (column->varno == (int) search->rel->relid)
		return true;
	if (PG_VERSION_NUM < 180000 || IS_SPECIAL_VARNO(column->varno))
		return false;
	if (search->rel->reloptkind != RELOPT_BASEREL)
		return false;

	own = planner_rt_fetch(search->rel->relid, search->root);
	other = planner_rt_fetch(column->varno, search->root);
	return own->rtekind == RTE_RELATION && other->rtekind == RTE_RELATION &&
		own->relid == other->relid;
}

static bool
has_placeholder(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, PlaceHolderVar))
		return true;
	return expression_tree_walker(node, has_placeholder, context);
}

/*
 * Returns a copy of an expression, with the relation in place of the alias that
 * its column has.  Returns NULL if the expression depends on more than a row of
 * that alias, as it does if an outer join can make it NULL.
 */
static Node *
copy_for_relation(const CandidateSearch *search, Node *node, const Var *column)
{
	Bitmapset  *relids = pull_varnos(search->root, node);
	int			only_relid;

	if (!bms_get_singleton_member(relids, &only_relid) || only_relid != column->varno)
		return NULL;

	if (column->varno == (int) search->rel->relid)
		return copyObject(node);

	/*
	 * The server compares placeholders by their numbers alone.  The copy of
	 * one would still equal the other alias's, whose conditions would then be
	 * taken for the relation's own.
	 */
	if (has_placeholder(node, NULL))
		return NULL;

	node = copyObject(node);
	ChangeVarNodes(node, column->varno, (int) search->rel->relid, 0);
	return node;
}

/* A parent's column can be a time in a child, whatever it is in the parent. */
static bool
may_be_generated_time(const CandidateSearch *search, const Var *column)
{
	const RangeTblEntry *rte = planner_rt_fetch(search->rel->relid, search->root);
	UlidStored	stored;

	if (rte->inh || rte->rtekind != RTE_RELATION)
		return true;
	return ulid_find_stored(rte->relid, column->varattno, &stored);
}

static void
consider_column(CandidateSearch *search, Var *column)
{
	Node	   *copy;

	if (!may_be_type_of_time(column->vartype) || !concerns_relation(search, column))
		return;
	if (bms_is_member(column->varattno, search->column_numbers))
		return;
	if (!may_be_generated_time(search, column))
		return;

	copy = copy_for_relation(search, (Node *) column, column);
	if (copy == NULL)
		return;
	search->columns = lappend(search->columns, copy);
	search->column_numbers = bms_add_member(search->column_numbers, column->varattno);
}

/*
 * Each new expression is compared with all the earlier ones.  The limit on their
 * number keeps that in proportion to the query.
 */
static void
consider_expression(CandidateSearch *search, Node *node)
{
	Var		   *column;
	Node	   *copy;

	if (list_length(search->expressions) == ULID_MAX_TIMES)
		return;
	column = ulid_column_in_time(node);
	if (column == NULL || !concerns_relation(search, column))
		return;
	if (list_member(search->expressions, node))
		return;

	copy = copy_for_relation(search, node, column);
	if (copy != NULL)
		search->expressions = list_append_unique(search->expressions, copy);
}

/*
 * The server makes id::timestamp(6) a label on id::timestamp.  It ignores that
 * label in a condition but not in ORDER BY, so the whole is a time of its own.
 */
static bool
is_precision_label(const Node *node)
{
	const RelabelType *label = (const RelabelType *) node;

	return IsA(node, RelabelType) &&
		label->resulttype == exprType((Node *) label->arg) &&
		may_be_type_of_time(label->resulttype);
}

static bool
search_node(Node *node, void *context)
{
	CandidateSearch *search = context;

	if (node == NULL || IsA(node, Const) || IsA(node, RangeTblRef))
		return false;
	if (IsA(node, Var))
	{
		consider_column(search, (Var *) node);
		return false;
	}

	CHECK_FOR_INTERRUPTS();
	if (IsA(node, FuncExpr) || IsA(node, PlaceHolderVar) || is_precision_label(node))
		consider_expression(search, node);
	return expression_tree_walker(node, search_node, search);
}

/* Adds the candidates in the relation's own policies, and returns them all. */
static List *
finish_search(CandidateSearch *search)
{
	RangeTblEntry *rte = planner_rt_fetch(search->rel->relid, search->root);

	search_node((Node *) rte->securityQuals, search);
	return list_concat(search->columns, search->expressions);
}

/* Returns the candidates of a relation that the query names. */
List *
ulid_search_query(PlannerInfo *root, RelOptInfo *rel)
{
	CandidateSearch search = {.root = root,.rel = rel};
	ListCell   *cell;

	search_node((Node *) root->parse->jointree, &search);
	foreach(cell, root->processed_tlist)
	{
		TargetEntry *target = lfirst(cell);

		/* A column that is only returned needs no statistics or order. */
		if (IsA(target->expr, Var) && target->ressortgroupref == 0)
			continue;
		search_node((Node *) target->expr, &search);
	}
	return finish_search(&search);
}

/*
 * Returns the candidates of a partition, a child table or a member of a UNION
 * ALL.  They are its parent's, in the terms of its own columns.  A column of a
 * UNION ALL can stand for any expression, so the results are searched again.
 */
List *
ulid_inherit_candidates(PlannerInfo *root, RelOptInfo *rel, List *of_parent)
{
	CandidateSearch search = {.root = root,.rel = rel};
	AppendRelInfo *link = root->append_rel_array[rel->relid];

	if (of_parent != NIL)
		search_node(adjust_appendrel_attrs(root, (Node *) of_parent, 1, &link), &search);
	return finish_search(&search);
}
