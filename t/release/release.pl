# What a released version stored still opens, and its programs still run, before
# and after the update.
#
# That version, $ULID_RELEASED, is installed in the server under $ULID_RELEASED_OLD_INSTALL, which
# dumps and pg_upgrade start from.  $ULID_RELEASED_INSTALL is this server with
# that version, unless it cannot be built for this server.
use strict;
use warnings;

use File::Basename qw(basename);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Restored qw(new_node upgraded create_original check_restored);
use Session;
use Test::More;
use UlidTest qw(sql);

my $released = $ENV{ULID_RELEASED};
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
			qr/Index Cond: \(\($column .*\n288\|t\z/s, "$when: $column serves a window from now()");
	}
	is(sql($node, "SELECT bt_index_parent_check('deep_btree', true, true)", 'original'), '', "$when: amcheck");
	return;
}

# What the released version prints for the programs that were written for it
my $printed;

sub run_programs
{
	my ($node) = @_;

	return sql($node, join('', map { slurp_file("t/release/programs_$_.sql") } grep { $_ le $released } qw(1.0 1.1)), 'original');
}

sub check_database
{
	my ($node, $fingerprint, $when) = @_;

	check_indexes($node, $when);
	is(run_programs($node), $printed, "$when: programs print the same");
	check_restored($node, 'original', $fingerprint);

	# That check added a row.
	sql($node, "DELETE FROM events WHERE expires IS NULL", 'original');
	return;
}

sub check_before_and_after_update
{
	my ($node, $fingerprint, $route) = @_;

	is(sql($node, $version, 'original'), $released, "$route: the catalog is the released one");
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

for my $script (glob $old->config_data('--sharedir') . '/extension/ulid--*.sql')
{
	ok(slurp_file($script) eq slurp_file(basename($script)), basename($script) . ' is unchanged');
}
$printed = run_programs($old);
$old->command_ok([ 'pg_dump', '-f', "$folder/dump", 'original' ], 'a dump by the released version');
sql($old, "COPY deep TO '$folder/binary' (FORMAT binary)", 'original');

my $node = upgraded($old, 'upgraded');
check_before_and_after_update($node, $fingerprint, 'pg_upgrade');

is( sql($node, "CREATE TEMP TABLE copied (LIKE deep); COPY copied FROM '$folder/binary' (FORMAT binary);
		SELECT count(*) FROM (TABLE copied INTERSECT TABLE deep) s", 'original'),
	20000, 'the binary form reads back');

sql($node, 'CREATE DATABASE restored');
$node->command_ok([ 'psql', '-X', '-v', 'ON_ERROR_STOP=1', '-f', "$folder/dump", 'restored' ], 'the dump restores');
check_restored($node, 'restored', $fingerprint);
$node->stop;

# The same server and files, under today's library
if ($ENV{ULID_RELEASED_INSTALL})
{
	my ($same, $rows) = start_released('released', $ENV{ULID_RELEASED_INSTALL});
	my $today = PostgreSQL::Test::Cluster->new('today');

	$same->stop;
	$same->backup_fs_cold('files');
	$today->init_from_backup($same, 'files');
	$today->start;
	check_before_and_after_update($today, $rows, 'new library');
	$today->stop;

	# A session that loaded the released library stays open while the files are replaced.
	$same->start;
	my $open = Session->new($same, 'original');
	my $work = 'BEGIN; CREATE TEMP TABLE t (id ext.ulid PRIMARY KEY); ALTER TABLE t ADD n integer; INSERT INTO t VALUES (ext.gen_ulid());
		SELECT count(*) FROM events JOIN parts USING (id) WHERE id::timestamptz < now() AND id > ext.ulid_min(\'epoch\'); ROLLBACK';

	is($open->ask($work), 4320, 'an open session works before the update');
	system_or_bail('install', glob($today->config_data($_->[0]) . "$_->[1]/ulid[.-]*"), $same->config_data($_->[0]) . $_->[1])
	  for [ '--pkglibdir', '' ], [ '--sharedir', '/extension' ];
	is(sql($same, "ALTER EXTENSION ulid UPDATE; $version", 'original'), $current, 'the update runs beside it');
	is($open->ask($work), 4320, 'and it works afterwards');
}

done_testing();
