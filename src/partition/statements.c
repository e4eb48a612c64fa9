/*
 * statements.c
 *	  Helpers for the SQL that a job writes and runs.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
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

/*
 * Run the step that holds a job's statements.  They have their locks on tables,
 * but can still wait for other things.  For example, DROP TABLE waits for a row
 * of pg_class that an open transaction has changed by GRANT.
 */
void
ulid_run_statements(UlidStep step, void *job)
{
	ErrorContextCallback callback = {.callback = hint_if_in_use};

	callback.previous = error_context_stack;
	error_context_stack = &callback;
	(void) ulid_watch(step, job);
	error_context_stack = callback.previous;
}

/*
 * Does a query return a row?  It sees all that has been committed, even under
 * REPEATABLE READ, where the transaction's snapshot could lack a row that was
 * written while we waited for our locks.
 */
static bool
returns_row(const char *query)
{
	SPIPlanPtr	plan;
	int			status;
	bool		found;

	SPI_connect();
	plan = SPI_prepare(query, 0, NULL);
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
 * hides from the caller?
 *
 * Like the checks of a foreign key, it runs as the table's owner, with FORCE
 * ROW LEVEL SECURITY set aside.  The caller's search_path is set aside too, or
 * the caller could have an operator of their own run as that owner.  After an
 * error, the server's rollback restores the user and the path.
 */
bool
ulid_finds_row(Oid relid, const char *query)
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

	found = returns_row(query);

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
