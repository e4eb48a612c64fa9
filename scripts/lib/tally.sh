# shellcheck shell=bash
# Run named checks, several at a time, and count them.

# One more than the processors, since a test often waits for its server
jobs=${JOBS:-$(($(getconf _NPROCESSORS_ONLN) + 1))}

# open_tally FOLDER: the counts go into a file, which background jobs can add to.
open_tally() {
	tally=$1/tally
	count 0 0
}

# count PASSED FAILED
count() {
	echo "$1 $2" >>"$tally"
}

# check NAME COMMAND...: shows the output only of one that fails.
check() {
	local output

	# It counts as failed until it has passed, in case it is killed.
	count 0 1
	if output=$("${@:2}" 2>&1); then
		count 1 -1
		echo "ok      $1"
	else
		printf '%s\nFAILED  %s\n' "$output" "$1"
	fi
}

# check_beside NAME COMMAND...: in the background, once there is room.
check_beside() {
	while [ "$(jobs -pr | wc -l)" -ge "$jobs" ]; do
		wait -n || true
	done
	check "$@" &
}

# skip NAME REASON: in CI, everything must run.
skip() {
	if [ -n "${CI-}" ]; then
		check "$1: $2" false
	else
		echo "skipped $1: $2"
	fi
}

report() {
	wait
	awk '{ passed += $1; failed += $2 }
		END { print passed " passed, " failed " failed"; exit failed > 0 }' "$tally"
}
