# What a released version stored still opens, and its programs still run, before
# and after the update.
#
# $ULID_RELEASES has pairs of a version and a server in which it is installed.
# $ULID_OLD_INSTALL is that server with today's version, if it is not this one.
use strict;
use warnings;

use File::Basename qw(basename);
use File::Copy qw(copy);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Restored qw(new_node upgraded create_original check_restored);
use Session;
use Test::More;
use UlidTest qw(sql examples wait_for);

my %installs = split ' ', $ENV{ULID_RELEASES};
my $released;
my $folder = PostgreSQL::Test::Utils::tempdir();
my $catalog = slurp_file('t/release/catalog.sql');
my $version = "SELECT extversion FROM pg_extension WHERE extname = 'ulid'";
my ($current) = slurp_file('ulid.control') =~ /^default_version = '(.*)'/m;

# The manual's steps
my ($create_lease, $share_notes, $update, $blockers) =
  examples('docs/install.md', 'sql', 'Updating');
my ($restore_in_public, $restore_anywhere) =
  examples('docs/install.md', 'sh', 'Restoring an older dump');

# Initial privileges would spoil a dump, so a sequence with those is not listed.
my $lease_owner = "SELECT relowner::regrole FROM pg_class
	WHERE relname = 'ulid_feed_lease'
		AND oid NOT IN (SELECT objoid FROM pg_init_privs)";
my $write = 'INSERT INTO outbox DEFAULT VALUES';

sub has_feeds
{
	return $released ge '1.2';
}

sub check_indexes
{
	my ($node, $when) = @_;
	my $is_updated = sql($node, $version, 'original') eq $current;
	my $window = "@ >= now() - interval '30 days'
		AND @ < now() - interval '29 days'";

	for my $column (qw(btree hash gist grown gin minmax multi bloom))
	{
		my $query = "SELECT count(*) FROM probes p
			WHERE n = (SELECT n FROM deep WHERE $column = p.id)";

		like(
			sql($node, "SET enable_seqscan = off; EXPLAIN $query; $query",
				'original'),
			qr/Index Cond: \($column = .*\n200\z/s,
			"$when: $column finds each id");
		next if $column =~ /hash|bloom/;

		my $by_id = 'SELECT n FROM deep WHERE ' . $window =~ s/@/$column/gr;
		my $by_time = 'SELECT n FROM deep WHERE ' . $window =~ s/@/at/gr;
		my $plan = $is_updated ? qr/Index Cond: \(\($column / : qr/\A/;

		like(
			sql($node, "SET enable_seqscan = off; EXPLAIN $by_id;
				SELECT count(*),
					array_agg(n ORDER BY n) = ARRAY($by_time ORDER BY n)
				FROM ($by_id) s", 'original'),
			qr/$plan.*\n288\|t\z/s,
			"$when: $column gives a window from now()");
	}
	is( sql($node, "SELECT bt_index_parent_check('deep_btree', true, true)",
			'original'),
		'', "$when: amcheck");
	return;
}

# What the released version prints for the programs that were written for it
my $printed;

sub run_programs
{
	my ($node) = @_;
	my @versions = grep { $_ le $released } sort keys %installs;
	my @programs = map { slurp_file("t/release/programs_$_.sql") } @versions;

	return sql($node, join('', @programs), 'original');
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

	is(sql($node, $version, 'original'),
		$released, "$route: the catalog is the released one");

	# The programs use a feed, but leave no object that refers to one.
	sql($node, "SET search_path = ext; $create_lease", 'original')
	  if has_feeds();
	check_database($node, $fingerprint, "$route, before the update");

	is(sql($node, "$update $version", 'original'),
		$current, "$route: the update");
	check_database($node, $fingerprint, "$route, after the update");

	sql($node, 'CREATE DATABASE fresh');
	sql($node, 'CREATE SCHEMA ext; CREATE EXTENSION ulid SCHEMA ext', 'fresh');
	is_deeply(
		[ split /\n/, sql($node, $catalog, 'original') ],
		[ split /\n/, sql($node, $catalog, 'fresh') ],
		"$route: the updated catalog equals a fresh one");
	return;
}

# Runs a command of the manual's, which restores dump.sql into mydb.
sub restore_by_manual
{
	my ($node, $command, $dump, $database) = @_;

	sql($node, "CREATE DATABASE $database");
	local $ENV{PGPORT} = $node->port;
	command_ok(
		[ 'sh', '-ec', $command =~ s/mydb/$database/gr =~ s/dump\.sql/$dump/gr ],
		"$released: the dump restores into $database");
	return;
}

sub check_dumps
{
	my ($node, $fingerprint) = @_;

	is( sql($node, "CREATE TEMP TABLE copied (LIKE deep);
			COPY copied FROM '$folder/binary' (FORMAT binary);
			SELECT count(*) FROM (TABLE copied INTERSECT TABLE deep) s",
			'original'),
		20000, "$released: the binary form reads back");

	# A dump from before feeds needs no step.
	my $command = 'psql -X -1 -v ON_ERROR_STOP=1 -f dump.sql mydb';

	$command = $restore_anywhere if has_feeds();
	restore_by_manual($node, $command, "$folder/original", 'restored');
	check_restored($node, 'restored', $fingerprint);
	return unless has_feeds();

	restore_by_manual($node, $restore_in_public, "$folder/postgres", 'feed');
	is( sql($node, "SELECT gen_feed_ulid() > max(id) FROM outbox", 'feed'),
		't', "$released: the restored feed goes on");

	# As in the output of pg_dumpall, one database follows another.
	for my $database (qw(first second))
	{
		append_to_file("$folder/all_$released",
			"CREATE DATABASE $database;\n\\connect $database\n"
			  . slurp_file("$folder/postgres"));
	}
	restore_by_manual($node, $restore_anywhere =~ s/-1 -v ON_ERROR_STOP=1//r,
		"$folder/all_$released", 'several');
	is( sql($node, "SELECT gen_feed_ulid() > max(id) FROM outbox", 'second'),
		't', "$released: so does one in a dump's second database");
	return;
}

# As "make install" does, this leaves running sessions with the old library.
sub install_new_files
{
	my ($node) = @_;
	my $pg_config = 'pg_config';

	$pg_config = "$ENV{ULID_OLD_INSTALL}/bin/pg_config"
	  if $ENV{ULID_OLD_INSTALL};
	for my $place ([ '--sharedir', '/extension' ], [ '--pkglibdir', '' ])
	{
		my ($option, $subfolder) = @$place;
		my ($from) = run_command([ $pg_config, $option ]);
		my $to = $node->config_data($option) . $subfolder;

		for my $file (glob "$from$subfolder/ulid*")
		{
			copy($file, "$to/incoming") or die "could not copy $file: $!";
			rename "$to/incoming", "$to/" . basename($file) or die $!;
		}
	}
	return;
}

# Inserts into the feed, from a new session each time, until it gets SIGALRM.
sub start_writers
{
	my ($node) = @_;

	return IPC::Run::start(
		[   qw(pgbench -n --connect --rate=50 --time=600 -f),
			"$folder/write", $node->connstr('postgres')
		],
		'>', "$folder/writers.log");
}

sub await_writes
{
	my ($node) = @_;
	my $rows = sql($node, 'SELECT count(*) FROM outbox');

	wait_for($node, "count(*) > $rows + 2 FROM outbox");
	return;
}

# A reader with either library waits for a writer with the other.
sub check_mixed_sessions
{
	my ($old, $new) = @_;

	for my $pair ([ $old, $new, 'old' ], [ $new, $old, 'new' ])
	{
		my ($writer, $reader, $library) = @$pair;
		my $id = $writer->ask("BEGIN; $write RETURNING id");

		is($reader->ask("SELECT ulid_feed_horizon() <= '$id'"),
			't', "$released: a writer with the $library library holds it back");
		$writer->ask('COMMIT');
	}

	my $pid = $new->ask('BEGIN; SELECT pg_backend_pid()
		WHERE ulid_feed_horizon() IS NOT NULL');
	like($old->ask($blockers), qr/^$pid\|/m,
		"$released: the manual's query finds a reader that the update waits for");
	$new->ask('COMMIT');
	return;
}

# The manual's steps, on a running server whose shared memory is all in use
sub check_live_update
{
	my ($node) = @_;
	my $old = Session->new($node);
	my $shared = 'SELECT gen_shared_monotonic_ulid()';
	my $id = $old->ask($shared);

	unless (has_feeds())
	{
		install_new_files($node);
		is(sql($node, "$shared > '$id'"), 't', "$released: shared ids go on");
		return;
	}

	sql($node, $share_notes) if $released ge '1.3';
	is($old->ask("$write; SELECT ulid_feed_horizon() IS NOT NULL"),
		't', "$released: the feed is in use");
	my $writers = start_writers($node);

	sql($node, $create_lease);
	install_new_files($node);
	is(sql($node, "$shared > '$id'"), 't', "$released: shared ids go on");
	await_writes($node);
	check_mixed_sessions($old, Session->new($node)) if $released ge '1.3';
	undef $old;

	sql($node, $update);
	await_writes($node);
	$writers->signal('ALRM');
	ok($writers->finish, "$released: no write to the feed fails");
	is( sql($node, "SELECT bool_and(id < ulid_feed_horizon()),
			ulid_epoch_ms(max(id)) < pg_sequence_last_value('ulid_feed_lease')
			FROM outbox"),
		't|t', "$released: its rows can be read, and it has a lease");
	return;
}

# What becomes of the sequence that 1.3 gave to every database
sub check_handover
{
	my ($node) = @_;

	for my $case (
		[ 'no feed', '', '' ],
		[ 'a feed that was used', 'SELECT FROM gen_feed_ulid();', 'owner' ],
		[ 'an unused feed', 'CREATE VIEW v AS SELECT gen_feed_ulid();', 'owner' ],
		[ 'a view of it', 'CREATE VIEW v AS TABLE ulid_feed_lease;', 'owner' ])
	{
		my ($name, $setup, $owner) = @$case;
		my $script = "BEGIN; SET ROLE owner; $setup $update $lease_owner;";

		$script .= 'DROP SEQUENCE ulid_feed_lease CASCADE' if $owner;

		# A rollback does not undo the use of a sequence.
		sql($node, "SELECT setval('ulid_feed_lease', 0, false)", 'plain');
		is(sql($node, $script, 'plain'), $owner, "the lease's owner with $name");
	}
	return;
}

# The database "original" has the extension in a schema of its own.  "postgres"
# has it in the default one, with a feed, and "plain" has nothing else.
sub create_databases
{
	my ($node) = @_;
	my $fingerprint = create_original($node);

	sql($node, slurp_file('t/release/deep.sql'), 'original');
	sql($node, 'CREATE EXTENSION ulid');
	sql($node, "CREATE TABLE outbox (id ulid DEFAULT gen_feed_ulid()); $write")
	  if has_feeds();
	if ($released eq '1.3')
	{
		sql($node, 'CREATE ROLE owner; CREATE DATABASE plain OWNER owner');
		sql($node, 'SET ROLE owner; CREATE EXTENSION ulid', 'plain');
	}
	return $fingerprint;
}

sub check_release
{
	my $old = new_node("old_$released", $installs{$released});

	$old->start;
	my $fingerprint = create_databases($old);
	$printed = run_programs($old);
	$old->command_ok([ 'pg_dump', '-f', "$folder/$_", $_ ],
		"$released dumps $_")
	  for qw(original postgres);
	sql($old, "COPY deep TO '$folder/binary' (FORMAT binary)", 'original');

	my $node = upgraded($old, "upgraded_$released");
	check_before_and_after_update($node, $fingerprint, "$released, pg_upgrade");
	check_dumps($node, $fingerprint);
	$node->stop;

	$old->start;
	check_live_update($old);
	check_before_and_after_update($old, $fingerprint, "$released, new library");
	check_handover($old) if $released eq '1.3';
	$old->stop;
	return;
}

append_to_file("$folder/write", $write);
for my $each (sort keys %installs)
{
	$released = $each;
	check_release();
}

done_testing();
