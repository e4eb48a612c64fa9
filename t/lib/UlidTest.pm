# What the TAP tests share.
package UlidTest;

use strict;
use warnings;

use Exporter 'import';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;

our @EXPORT_OK = qw(init_node start_node sql error_of run_pgbench wait_for examples build_library schema_of);

# pg_upgrade needs agreement on checksums, whose default depends on the version.
sub init_node
{
	my ($node, @options) = @_;

	$node->init(extra => [qw(--data-checksums --no-locale --encoding=UTF8)], @options);
	return;
}

# A running server with the extension.  Options: conf (lines of
# postgresql.conf), env (for the server alone) and init (arguments of init).
sub start_node
{
	my ($name, %options) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);

	init_node($node, @{ $options{init} // [] });
	$node->append_conf('postgresql.conf',
		join("\n", 'timezone = UTC', 'log_statement = none', 'jit = off',
			@{ $options{conf} // [] }));
	{
		local %ENV = (%ENV, %{ $options{env} // {} });
		$node->start;
	}
	sql($node, 'CREATE EXTENSION ulid');
	return $node;
}

sub sql
{
	my ($node, $sql, $database) = @_;

	return $node->safe_psql($database // 'postgres', $sql);
}

# What psql prints for statements that fail, with the SQLSTATE
sub error_of
{
	my ($node, $sql, $database) = @_;
	my (undef, undef, $stderr) =
	  $node->psql($database // 'postgres', "\\set VERBOSITY verbose\n$sql");

	return $stderr;
}

sub run_pgbench
{
	my ($node, $script, @options) = @_;
	my $output;

	IPC::Run::run(
		[ 'pgbench', '-n', '-f', '-', @options, $node->connstr('postgres') ],
		'<', \$script, '>&', \$output)
	  or die "pgbench failed: $output";
	return;
}

sub wait_for
{
	my ($node, $condition) = @_;

	$node->poll_query_until('postgres', "SELECT $condition")
	  or die "timed out waiting for $condition";
	return;
}

# The statements of pg_dump --schema-only, with these further options
sub schema_of
{
	my ($node, @options) = @_;
	my $dump;

	IPC::Run::run([ 'pg_dump', '--schema-only', @options, $node->connstr('postgres') ], '>', \$dump)
	  or die 'pg_dump failed';
	return $dump =~ s/^(--.*|\\(un)?restrict .*|SET default_table_access_method.*|)\n//gmr;
}

# Compiles t/NAME.c, and returns the library's path.
sub build_library
{
	my ($name) = @_;
	my $library = PostgreSQL::Test::Utils::tempdir() . "/$name.so";
	my ($output) = run_command([ 'pg_config', '--cc', '--includedir-server' ]);
	my ($compiler, $headers) = split /\n/, $output;

	system_or_bail(split(' ', $compiler), '-shared', '-fPIC', "-I$headers", '-o', $library, "t/$name.c");
	return $library;
}

# The code blocks of one language in a page of the manual, or in one section
sub examples
{
	my ($page, $language, $heading) = @_;
	my $text = slurp_file($page);

	($text) = $text =~ /^## \Q$heading\E\n(.*?)(?=^## |\z)/ms if $heading;
	my @blocks = ($text // '') =~ /^```$language\n(.*?)^```$/gms;
	die "no $language example in $page" unless @blocks;
	return @blocks;
}

1;
