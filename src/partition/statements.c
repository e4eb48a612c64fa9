/*
 * statements.c
 *	  Helpers for the SQL that a job writes and runs.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "parser/parse_node.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "partition/partition.h"

/*
 * This is an error context callback.  The server refuses to alter a table that
 * the session is using, but does not say that the user is the very statement
 * that called us.
 */
static void
hint_if_in_use(void *arg)
{
	if (geterrcode() == ERRCODE_OBJECT_IN_USE)
		errhint("Call the function from a statement that does not read the table, with no cursor open on it.");
}

/* Return the row of pg_namespace for each schema that holds a locked table. */
static List *
schemas_of(List *locks)
{
	List	   *oids = NIL;
	List	   *rows = NIL;
	ListCell   *cell;

	foreach(cell, locks)
	{
		UlidLock   *lock = lfirst(cell);

		oids = lappend_oid(oids, get_rel_namespace(lock->relid));
	}
	list_sort(oids, list_oid_cmp);
	list_deduplicate_oid(oids);

	foreach(cell, oids)
		rows = lappend(rows, ulid_catalog_row(NAMESPACEOID, lfirst_oid(cell)));
	return rows;
}

/*
 * Our statements name their tables, and no lock keeps a schema from being
 * renamed.  If one has been, even there and back, they may have dropped another
 * schema's table.  The error undoes that.
 */
static void
check_schemas_unchanged(List *old_rows)
{
	ListCell   *cell;

	AcceptInvalidationMessages();
	foreach(cell, old_rows)
	{
		HeapTuple	old_row = lfirst(cell);
		Form_pg_namespace schema = (Form_pg_namespace) GETSTRUCT(old_row);
		HeapTuple	row = SearchSysCacheCopy1(NAMESPACEOID, ObjectIdGetDatum(schema->oid));
		TransactionId xmin;

		if (!HeapTupleIsValid(row))
			continue;

		xmin = HeapTupleHeaderGetRawXmin(row->t_data);
		if (xmin != HeapTupleHeaderGetRawXmin(old_row->t_data) &&
			!TransactionIdIsCurrentTransactionId(xmin))
			ereport(ERROR,
					(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					 errmsg("schema \"%s\" was changed concurrently", NameStr(schema->nspname)),
					 errhint("Call the function again.")));
	}
}

/*
 * Run the step that holds a job's statements.  They have their locks on tables,
 * but can still wait for other things.  For example, DROP TABLE waits for a row
 * of pg_class that an open transaction has changed by GRANT.
 */
void
ulid_run_statements(const UlidParent *parent, UlidStep step, void *job)
{
	List	   *schemas = schemas_of(parent->locks);
	ErrorContextCallback callback = {.callback = hint_if_in_use};

	callback.previous = error_context_stack;
	error_context_stack = &callback;
	(void) ulid_watch(step, job);
	error_context_stack = callback.previous;
	check_schemas_unchanged(schemas);
}

static Node *
parse_parameter(ParseState *state, ParamRef *parameter)
{
	Node	   *condition = state->p_ref_hook_state;

	return copyObject(condition);
}

/*
 * Have the parser read $1 as a ready-made condition.  As SQL text, a constant
 * would depend on the session's settings, and run the checks of its domain.
 */
static void
set_up_parser(ParseState *state, void *condition)
{
	state->p_paramref_hook = parse_parameter;
	state->p_ref_hook_state = condition;
}

/*
 * Does a query return a row?  It sees all that has been committed, even under
 * REPEATABLE READ, where the transaction's snapshot could lack a row that was
 * written while we waited for our locks.
 */
static bool
returns_row(const char *query, Node *condition)
{
	SPIPlanPtr	plan;
	int			status;
	bool		found;

	SPI_connect();
	plan = SPI_prepare_params(query, set_up_parser, condition, 0);
	status = SPI_execute_snapshot(plan, NULL, NULL,
								  GetLatestSnapshot(), InvalidSnapshot,
								  true, /* read_only */
								  false,	/* fire_triggers */
								  1);
	if (status != SPI_OK_SELECT)
		elog(ERROR, "could not execute \"%s\"", query);
	found = SPI_processed > 0;
	SPI_finish();
	return found;
}

/*
 * Does a query on the table relid find a row, counting those that row security
 * hides from the caller?  If a condition is given, the query has $1 in its place.
 *
 * Like the checks of a foreign key, it runs as the table's owner, with FORCE
 * ROW LEVEL SECURITY set aside.  The caller's search_path is set aside too, or
 * the caller could have an operator of their own run as that owner.  After an
 * error, the server's rollback restores the user and the path.
 */
bool
ulid_finds_row(Oid relid, const char *query, Node *condition)
{
	Form_pg_class table = ULID_FORM(pg_class, RELOID, relid);
	Oid			caller;
	int			security;
	int			settings;
	bool		found;

	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(table->relowner,
						   security |
						   SECURITY_LOCAL_USERID_CHANGE |
						   SECURITY_RESTRICTED_OPERATION |
						   SECURITY_NOFORCE_RLS);
	settings = ulid_restrict_search_path();

	found = returns_row(query, condition);

	AtEOXact_GUC(false, settings);
	SetUserIdAndSecContext(caller, security);
	return found;
}

/* Quote an id in a UUID's spelling, which ulid and uuid columns both read. */
char *
ulid_as_literal(const Ulid *id)
{
	Datum		spelling = DirectFunctionCall1(uuid_out, UlidPGetDatum(id));

	return quote_literal_cstr(DatumGetCString(spelling));
}
