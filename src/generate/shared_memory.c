/*
 * shared_memory.c
 *	  Memory that all backends share.
 *
 * It is found by name, so the library need not be preloaded.  The first
 * process to ask initialises it, and the others wait for that.
 */
#include "postgres.h"

#include "miscadmin.h"
#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"
#endif
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "generate/generate.h"

#if PG_VERSION_NUM >= 190000
static void
init_segment(void *memory, void *area)
{
	((const UlidArea *) area)->init(memory);
}
#endif

#if PG_VERSION_NUM >= 170000

void *
ulid_attach(const UlidArea *area)
{
	bool		found;

#if PG_VERSION_NUM >= 190000
	return GetNamedDSMSegment(area->name, area->size(), init_segment, &found, unconstify(UlidArea *, area));
#else
	return GetNamedDSMSegment(area->name, area->size(), area->init, &found);
#endif
}

/* A dynamic segment needs no reservation. */
void
ulid_reserve(const UlidArea *const *areas)
{
}

#else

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
 * grows into the same space, and never gives it back.
 */
void *
ulid_attach(const UlidArea *area)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = hint_at_preloading};
	void	   *memory;
	bool		found;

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

/* If the library is being preloaded.  The list ends with NULL. */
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
