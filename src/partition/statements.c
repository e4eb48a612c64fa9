/*
 * statements.c
 *	  What the statements that create and drop partitions share.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "partition/partition.h"

/* It takes no new rows, yet its range is not free, and someone wants its rows. */
void
ulid_refuse_detaching(const UlidParent *parent, const UlidPartition *partition)
{
	if (partition->detaching)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("partition \"%s\" is being detached", get_rel_name(partition->relid)),
				 errhint("Wait for that to end. If it was interrupted, run: ALTER TABLE %s DETACH PARTITION %s FINALIZE",
						 ulid_quoted_name(parent->relid), ulid_quoted_name(partition->relid))));
}

void
ulid_hint_if_in_use(void *arg)
{
	if (geterrcode() == ERRCODE_OBJECT_IN_USE)
		errhint("Call the function from a statement that does not read the table, with no cursor open on it.");
}

/* As the table's owner, from whom nothing is hidden, and with all that is committed */
bool
ulid_finds_row(Oid relid, const char *query)
{
	Oid			user;
	int			security;
	int			settings;
	bool		found;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(ULID_FORM(pg_class, RELOID, relid)->relowner,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION | SECURITY_NOFORCE_RLS);
	settings = ulid_restrict_search_path();

	SPI_connect();
	if (SPI_execute_snapshot(SPI_prepare(query, 0, NULL), NULL, NULL, GetLatestSnapshot(), InvalidSnapshot, true, false, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not execute \"%s\"", query);
	found = SPI_processed > 0;
	SPI_finish();

	AtEOXact_GUC(false, settings);
	SetUserIdAndSecContext(user, security);
	return found;
}

/* In a UUID's spelling, which each type of key reads */
char *
ulid_as_literal(const Ulid *id)
{
	return quote_literal_cstr(DatumGetCString(DirectFunctionCall1(uuid_out, UlidPGetDatum(id))));
}
