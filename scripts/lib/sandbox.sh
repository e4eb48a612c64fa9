# shellcheck shell=bash
# A private copy of PostgreSQL with the extension in it, and a throwaway
# server.  All of it lives in one temporary folder that goes on exit.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# shellcheck source=scripts/lib/packages.sh
. "$project/scripts/lib/packages.sh"

# The server refuses to run as root.
as_server() {
	if [ "$(id -u)" = 0 ]; then
		(cd "$rundir" && runuser -u nobody -- env HOME="$rundir" PATH="$PATH" "$@")
	else
		"$@"
	fi
}

stop_server() {
	if [ -f "$rundir/data/postmaster.pid" ]; then
		as_server "$bindir/pg_ctl" stop -s -m immediate -D "$rundir/data" || true
	fi
}

close_sandbox() {
	stop_server
	# Tests in the background stop their own servers.
	wait
	rm -rf "$sandbox"
}

open_sandbox() {
	local name

	# No connection setting of the user's may lead to a real server.
	for name in "${!PG@}"; do
		[ "$name" = PG_CONFIG ] || unset "$name"
	done
	sandbox=$(mktemp -d "${TMPDIR:-/tmp}/ulid.XXXXXX")
	rundir=$sandbox/run
	trap close_sandbox EXIT
	trap 'exit 130' INT TERM HUP

	# The server's user may read the programs; its data and socket are private.
	umask 022
	chmod 755 "$sandbox"
	mkdir -m 700 "$rundir"
	[ "$(id -u)" != 0 ] || chown nobody "$rundir"
}

# copy_sources FOLDER COMMIT: building in a copy leaves the checkout as it was.
copy_sources() {
	mkdir -p "$1"
	if [ -n "$2" ]; then
		git -C "$project" archive "$2"
	else
		tar -C "$project" --exclude=.git --exclude=node_modules --exclude='*.o' --exclude='*.so' \
			--exclude='*.bc' --exclude=./test/unit --exclude=./test/fuzz --exclude=./bench/codec -cf - .
	fi | tar -C "$1" -xof -
	chmod -R a+rX "$1"
}

# repoint ROOT FOLDER PROGRAM...: put ROOT in front of a compiled-in path.
#
# Builds from conda-forge do not follow a copy.  They leave room after each
# path instead, for just this edit.
repoint() {
	ROOT=$1 FOLDER=$2 perl -0777 -pi -e '
		my $room = length $ENV{ROOT};
		s/\Q$ENV{FOLDER}\E\0{$room}(?=\0)/$ENV{ROOT}$ENV{FOLDER}/g' "${@:3}"
}

# private_install PG_CONFIG NAME [COMMIT]: sets bindir and builddir.  It builds
# the working tree, or else that commit.
#
# PostgreSQL finds its files relative to its programs, so a copy that keeps the
# paths under a new root is a complete installation.
private_install() {
	local root=$sandbox/$2 log=$sandbox/build.log original share lib headers

	original=$("$1" --bindir)
	share=$("$1" --sharedir)
	lib=$("$1" --pkglibdir)
	headers=$("$1" --includedir-server)
	bindir=$root$original
	builddir=$root/source
	copy_sources "$builddir" "${3-}"
	find -L "$original"/{postgres,initdb,psql,pgbench,vacuumdb,pg_*} "$share" "$lib" \
		-type f ! -path '*/bitcode/*' ! -name 'ulid*' | sed 's|^/||' | tar -C / -chf - -T - | tar -C "$root" -xof -

	mkdir -p "$root${headers%/*}"
	ln -s "$headers" "$root$headers"

	if [ "$("$bindir/pg_config" --sharedir)" = "$share" ]; then
		repoint "$root" "$share" "$bindir"/{postgres,initdb,pg_config}
		repoint "$root" "$lib" "$bindir"/{postgres,pg_config}
	fi
	[ "$("$bindir/pg_config" --sharedir)" -ef "$root$share" ] ||
		die "this PostgreSQL installation does not work from a copy; use make install"

	echo "Building ${3:+commit ${3:0:7} }for $("$1" --version)"
	# Bitcode for the JIT would need the clang that the server was built with.
	make -C "$builddir" -s -j4 install PG_CONFIG="$1" DESTDIR="$root" with_llvm=no >"$log" 2>&1 || {
		cat "$log" >&2
		die "the build failed"
	}
}

# start_server [OPTION...]: afterwards, "$bindir/psql" connects to it.
start_server() {
	export PGHOST=$rundir PGUSER=postgres PGDATABASE=postgres

	[ ! -d "$rundir/data" ] || return 0
	as_server "$bindir/initdb" -D "$rundir/data" -U postgres -A trust -E UTF8 \
		--no-locale --no-sync >/dev/null
	as_server "$bindir/pg_ctl" start -s -D "$rundir/data" -l "$rundir/server.log" \
		-o "-c listen_addresses= -k '$rundir' $*" || {
		cat "$rundir/server.log" >&2
		die "the server did not start"
	}
}
