/*
 * command.c
 *	  What creating and dropping partitions share.
 *
 * Both work by ordinary statements with the caller's rights, so that event
 * triggers and other extensions see them.  A statement needs names, and a name
 * can pass to another table while we wait for a lock.  So all locks are taken
 * first, by OID, and bounds and names are read afterwards.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "partition/partition.h"

/* A scheduled job that quietly did nothing would go unnoticed. */
void
ulid_refuse_nulls(FunctionCallInfo fcinfo)
{
	for (int i = 0; i < PG_NARGS(); i++)
	{
		if (PG_ARGISNULL(i))
			ereport(ERROR,
					(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					 errmsg("argument %d of %s() must not be null",
							i + 1, get_func_name(fcinfo->flinfo->fn_oid))));
	}
}

/* Unless a CHECK on the key shows that the owner has thought of them */
static void
remind_of_random_ids(const UlidParent *parent)
{
	ListCell   *cell;

	if (parent->uuid_key == InvalidAttrNumber)
		return;
	foreach(cell, ulid_dependents(parent->relid))
	{
		Form_pg_depend use = lfirst(cell);

		if (use->classid == ConstraintRelationId && use->refobjsubid == parent->uuid_key &&
			ULID_FORM(pg_constraint, CONSTROID, use->objid)->contype == CONSTRAINT_CHECK)
			return;
	}
	ereport(NOTICE,
			(errmsg("table \"%s\" is partitioned by the time in its uuids", get_rel_name(parent->relid)),
			 errdetail("Random (version 4) and version 1 UUIDs have no such time, so dropping old partitions drops them arbitrarily."),
			 errhint("If all its ids are of version 7, keep others out with CHECK (substr(%s::text, 15, 1) = '7').",
					 quote_identifier(get_attname(parent->relid, parent->uuid_key, false)))));
}

/*
 * Lock the parent as strongly as the work needs, and read its partitions.
 * Returns false, with no lock, if there is no work.
 *
 * Only the partitions tell which lock that is.  A weaker one is given up before
 * the wait for a stronger, since two sessions that both upgrade can deadlock.
 */
bool
ulid_lock_parent(UlidParent *parent, Oid relid, UlidLockChooser choose, void *arg)
{
	LOCKMODE	held = AccessShareLock;

	for (;;)
	{
		LOCKMODE	needed;

		/* Before the lock, which no one else may take */
		if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
			aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));

		ulid_read_parent(parent, relid, held);
		needed = choose(parent, arg);
		if (needed != NoLock && needed <= held)
		{
			remind_of_random_ids(parent);
			return true;
		}

		UnlockRelationOid(relid, held);
		if (needed == NoLock)
			return false;
		held = needed;
	}
}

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
