# What the released version stored still opens, before and after the update.
#
# That version is installed in the server under $ULID_RELEASED_OLD_INSTALL, which
# dumps and pg_upgrade start from.  $ULID_RELEASED_INSTALL is this server with
# that version, unless it cannot be built for this server.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Restored qw(new_node upgraded create_original check_restored);
use Test::More;
use UlidTest qw(sql);

my $folder = PostgreSQL::Test::Utils::tempdir();
my $catalog = slurp_file('t/release/catalog.sql');
my $version = "SELECT extversion FROM pg_extension WHERE extname = 'ulid'";
my ($current) = slurp_file('ulid.control') =~ /^default_version = '(.*)'/m;

sub start_released
{
	my ($name, $install) = @_;
	my $node = new_node($name, $install);

	$node->start;
	my $fingerprint = create_original($node);
	sql($node, slurp_file('t/release/deep.sql'), 'original');
	return ($node, $fingerprint);
}

sub check_indexes
{
	my ($node, $when) = @_;
	my $window = "@ >= now() - interval '30 days' AND @ < now() - interval '29 days'";

	for my $column (qw(btree hash gist grown gin minmax multi bloom))
	{
		my $query = "SELECT count(*) FROM probes p WHERE n = (SELECT n FROM deep WHERE $column = p.id)";

		like(sql($node, "SET enable_seqscan = off; EXPLAIN $query; $query", 'original'),
			qr/Index Cond: \($column = .*\n200\z/s, "$when: $column finds each id");
		next if $column =~ /hash|bloom/;

		my ($by_id, $by_time) = map { 'SELECT n FROM deep WHERE ' . $window =~ s/@/$_/gr } $column, 'at';
		like(
			sql($node, "SET enable_seqscan = off; EXPLAIN $by_id;
				SELECT count(*), array_agg(n ORDER BY n) = ARRAY($by_time ORDER BY n) FROM ($by_id) s", 'original'),
			qr/Index Cond: \(\($column .*\n1440\|t\z/s, "$when: $column serves a window from now()");
	}
	is(sql($node, "SELECT bt_index_parent_check('deep_btree', true, true)", 'original'), '', "$when: amcheck");
	return;
}

sub check_database
{
	my ($node, $fingerprint, $when) = @_;

	check_indexes($node, $when);
	check_restored($node, 'original', $fingerprint);

	# That check added a row.
	sql($node, "DELETE FROM events WHERE expires IS NULL", 'original');
	return;
}

sub check_before_and_after_update
{
	my ($node, $fingerprint, $route) = @_;

	is(sql($node, $version, 'original'), '1.0', "$route: the catalog is the released one");
	check_database($node, $fingerprint, "$route, before the update");

	is(sql($node, "ALTER EXTENSION ulid UPDATE; $version", 'original'), $current, "$route: the update");
	check_database($node, $fingerprint, "$route, after the update");

	sql($node, 'CREATE DATABASE fresh');
	is_deeply(
		[ split /\n/, sql($node, $catalog, 'original') ],
		[ split /\n/, sql($node, "CREATE SCHEMA ext; CREATE EXTENSION ulid SCHEMA ext; $catalog", 'fresh') ],
		"$route: the updated catalog equals a fresh one");
	return;
}

my ($old, $fingerprint) = start_released('old', $ENV{ULID_RELEASED_OLD_INSTALL});

ok( slurp_file($old->config_data('--sharedir') . '/extension/ulid--1.0.sql') eq slurp_file('ulid--1.0.sql'),
	'the released script is unchanged');
$old->command_ok([ 'pg_dump', '-f', "$folder/dump", 'original' ], 'a dump by the released version');
sql($old, "COPY deep TO '$folder/binary' (FORMAT binary)", 'original');

my $node = upgraded($old, 'upgraded');
check_before_and_after_update($node, $fingerprint, 'pg_upgrade');

is( sql($node, "CREATE TEMP TABLE copied (LIKE deep); COPY copied FROM '$folder/binary' (FORMAT binary);
		SELECT count(*) FROM (TABLE copied INTERSECT TABLE deep) s", 'original'),
	100000, 'the binary form reads back');

sql($node, 'CREATE DATABASE restored');
$node->command_ok([ 'psql', '-X', '-v', 'ON_ERROR_STOP=1', '-f', "$folder/dump", 'restored' ], 'the dump restores');
check_restored($node, 'restored', $fingerprint);
$node->stop;

# The same server and files, under today's library
if ($ENV{ULID_RELEASED_INSTALL})
{
	my ($released, $rows) = start_released('released', $ENV{ULID_RELEASED_INSTALL});
	my $today = PostgreSQL::Test::Cluster->new('today');

	$released->stop;
	$released->backup_fs_cold('files');
	$today->init_from_backup($released, 'files');
	$today->start;
	check_before_and_after_update($today, $rows, 'new library');
}

done_testing();
