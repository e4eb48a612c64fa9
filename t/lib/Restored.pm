# Checks on a database that started as t/schema.sql and has been moved.
package Restored;

use strict;
use warnings;

use Cwd qw(getcwd);
use Exporter 'import';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(init_node sql);

our @EXPORT_OK = qw(new_node upgraded create_original check_restored);

# A stopped server of the given installation, or else of this one
sub new_node
{
	my ($name, $install) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name, install_path => $install);

	init_node($node);
	$node->append_conf('postgresql.conf', "timezone = UTC\njit = off");

	# 15 is very slow to sort the keys of a GiST index until they spill to disk.
	$node->append_conf('postgresql.conf', 'maintenance_work_mem = 1MB');
	return $node;
}

# Stops a server, and returns the running one that pg_upgrade makes of it.
sub upgraded
{
	my ($old, $name) = @_;
	my $new = new_node($name);
	my $project = getcwd();

	# Recent minor releases put a private option on every column of every type,
	# which the pg_dump of an earlier minor release would try to restore.
	my $databases = 'SELECT datname FROM pg_database WHERE NOT datistemplate';
	for my $database (split /\n/, sql($old, $databases))
	{
		sql($old, "UPDATE pg_attribute SET attoptions = NULL
			WHERE attoptions[1] LIKE 'pg_attver=%'", $database);
	}
	$old->stop;

	chdir $new->basedir or die $!;
	command_ok(
		[   'pg_upgrade', '--no-sync', '--socketdir', $new->host,
			'-b', $old->config_data('--bindir'), '-d', $old->data_dir, '-p', $old->port,
			'-B', $new->config_data('--bindir'), '-D', $new->data_dir, '-P', $new->port
		],
		'pg_upgrade from ' . $old->pg_version . ' to ' . $new->pg_version)
	  or diag grep { /error/i } map { split /^/, slurp_file($_) } glob $new->data_dir . '/pg_upgrade_output.d/*/log/*';
	chdir $project or die $!;

	$new->start;
	return $new;
}

# Creates the database "original"; returns its fingerprint.
sub create_original
{
	my ($node, $type) = @_;

	$type //= 'ulid';
	sql($node, 'CREATE DATABASE original');
	sql($node, slurp_file('t/schema.sql') =~ s/\b(id|related|tenant) ulid\b/$1 $type/gr
		=~ s/ulid(_minmax_multi)/$type$1/r, 'original');
	return sql($node, 'TABLE fingerprint', 'original');
}

sub check_restored
{
	my ($node, $database, $fingerprint) = @_;

	is(sql($node, 'TABLE fingerprint', $database), $fingerprint, "$database: the same rows");

	# Three days of one row a minute.  BRIN only tells pages apart, so some ids of each will do.
	for my $table (qw(parts by_hash by_gist by_gin by_minmax by_multi by_bloom))
	{
		my $step = $table =~ /minmax|multi|bloom/ ? 10 : 1;
		my $found = 3 * 24 * 60 / $step;
		my $query = "SELECT sum((SELECT count(*) FROM $table t WHERE t.id = e.id)) FROM events e
			WHERE date_part('minute', created_at)::integer % $step = 0";

		like(sql($node, "SET enable_seqscan = off; EXPLAIN $query; $query", $database),
			qr/Index Cond: \(+id\S* = \(?e.id.*\n$found\z/s, "$database: the index of $table");
	}
	is( sql($node, "SELECT count(*) FROM parts WHERE id >= date '2024-01-02' AND id < date '2024-01-03'", $database),
		1440, "$database: a time window");
	is(sql($node, 'INSERT INTO events DEFAULT VALUES RETURNING is_early', $database),
		'f', "$database: the default");
	return;
}

1;
