/*
 * subtransaction.c
 *	  Run a step that may have to be undone.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "partition/partition.h"

/*
 * Run a step in a subtransaction, and return whether it succeeded.
 *
 * If the step returns false or raises an error, what it did is rolled back and
 * the locks that it took are released.  The error is then raised again, unless
 * is_expected accepts it.  is_expected may be NULL.
 *
 * The step allocates in the caller's memory context, so what it leaves in *arg
 * outlives a rollback.
 */
bool
ulid_try(UlidStep step, void *arg, UlidErrorFilter is_expected)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData  *volatile error = NULL;
	volatile bool succeeded = false;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		succeeded = step(arg);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	if (succeeded)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL)
	{
		if (is_expected == NULL || !is_expected(error))
			ReThrowError(error);
		FreeErrorData(error);
	}
	return succeeded;
}
