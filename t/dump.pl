# pg_dump and restore, and DROP EXTENSION.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Restored qw(create_original check_restored);
use Test::More;
use UlidTest qw(start_node sql);

my $node = start_node('dump');
my $folder = PostgreSQL::Test::Utils::tempdir();

for my $type (qw(ulid ulid_lower))
{
	sql($node, "DROP DATABASE IF EXISTS $_") for qw(original plain custom);
	sql($node, "CREATE DATABASE $_") for qw(plain custom);
	my $fingerprint = create_original($node, $type);

	$node->command_ok([ 'pg_dump', '-f', "$folder/plain", 'original' ],
		"$type: plain dump");
	$node->command_ok(
		[ qw(psql -X -v ON_ERROR_STOP=1 -f), "$folder/plain", 'plain' ],
		"$type: plain restore");
	check_restored($node, 'plain', $fingerprint);

	$node->command_ok([ qw(pg_dump -Fc -f), "$folder/custom", 'original' ],
		"$type: custom dump");
	$node->command_ok([ qw(pg_restore --jobs=4 -d custom), "$folder/custom" ],
		"$type: parallel restore");
	check_restored($node, 'custom', $fingerprint);
}

my @catalogs = qw(type proc aggregate operator cast opclass opfamily amop amproc
  depend description event_trigger);
my $counts =
  'SELECT ' . join ', ', map { "(SELECT count(*) FROM pg_$_)" } @catalogs;

sql($node, 'CREATE DATABASE dropped');
my $before = sql($node, $counts, 'dropped');

isnt(sql($node, "CREATE EXTENSION ulid; $counts", 'dropped'),
	$before, 'CREATE EXTENSION adds to the catalogs');
is(sql($node, "DROP EXTENSION ulid; $counts", 'dropped'),
	$before, 'DROP EXTENSION leaves nothing behind');

done_testing();
