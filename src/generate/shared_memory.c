/*
 * shared_memory.c
 *	  Memory that all backends share.
 *
 * ulid_attach() finds an area by its name, so the library need not be
 * preloaded.  The first process to ask initialises the area, and the others
 * wait for that.
 *
 * From PostgreSQL 17, each area is a named dynamic segment.  Older servers have
 * no such thing, so there it comes out of the main segment.  If the library is
 * preloaded, ulid_reserve() makes sure that the main segment has room.
 */
#include "postgres.h"

#include "miscadmin.h"
#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"
#endif
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "generate/shared_memory.h"

#if PG_VERSION_NUM >= 170000

#if PG_VERSION_NUM >= 190000
static void
init_segment(void *memory, void *arg)
{
	const UlidArea *area = arg;

	area->init(memory);
}
#endif

void *
ulid_attach(const UlidArea *area)
{
	bool		found;

#if PG_VERSION_NUM >= 190000
	return GetNamedDSMSegment(area->name, area->size(), init_segment, &found,
							  unconstify(UlidArea *, area));
#else
	return GetNamedDSMSegment(area->name, area->size(), area->init, &found);
#endif
}

/* A dynamic segment needs no reservation. */
void
ulid_reserve(const UlidArea *const *areas)
{
}

#else							/* PG_VERSION_NUM < 170000 */

static const UlidArea *const *reserved;
static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void
hint_at_preloading(void *arg)
{
	if (geterrcode() == ERRCODE_OUT_OF_MEMORY)
		errhint("The server has too little spare shared memory. "
				"Add \"ulid\" to shared_preload_libraries and restart the server.");
}

/*
 * The main segment keeps about 100 kB spare for late requests.  The lock table
 * grows into the same space and never gives it back, so this can fail on a
 * server that has been running for a while.  We add a hint to the server's
 * error.
 */
void *
ulid_attach(const UlidArea *area)
{
	ErrorContextCallback callback;
	void	   *memory;
	bool		found;

	callback.callback = hint_at_preloading;
	callback.arg = NULL;
	callback.previous = error_context_stack;
	error_context_stack = &callback;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	memory = ShmemInitStruct(area->name, area->size(), &found);
	if (!found)
		area->init(memory);
	LWLockRelease(AddinShmemInitLock);

	error_context_stack = callback.previous;
	return memory;
}

static void
request_space(void)
{
	if (next_request_hook)
		next_request_hook();
	for (int i = 0; reserved[i] != NULL; i++)
		RequestAddinShmemSpace(reserved[i]->size());
}

static void
attach_at_startup(void)
{
	if (next_startup_hook)
		next_startup_hook();
	for (int i = 0; reserved[i] != NULL; i++)
		ulid_attach(reserved[i]);
}

/*
 * If the library is being preloaded, this arranges for the areas to be created
 * as the server starts.  The array ends with NULL, and must not be freed.
 */
void
ulid_reserve(const UlidArea *const *areas)
{
	if (!process_shared_preload_libraries_in_progress)
		return;

	reserved = areas;
	next_request_hook = shmem_request_hook;
	shmem_request_hook = request_space;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_at_startup;
}

#endif
