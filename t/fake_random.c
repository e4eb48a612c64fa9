/*
 * fake_random.c
 *	  Stands in for OpenSSL's generator, through LD_PRELOAD.
 *
 * It gives all ones, and fails while the file $RANDOM_FAILS exists.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern int	RAND_bytes(unsigned char *buf, int num);

int
RAND_bytes(unsigned char *buf, int num)
{
	const char *flag = getenv("RANDOM_FAILS");

	memset(buf, 0xFF, (size_t) num);
	return flag == NULL || access(flag, F_OK) != 0;
}
