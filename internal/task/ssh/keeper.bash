# keep runs a script on the far side, and stops all that the script started when
# the script ends, when standard input does, or when that has been silent for
# too long. Its last act is to print its mark and the outputs to standard error.
#
# The caller defines enter, which sets the folder and the environment, and the
# variables mark, script, interpreter, silence and max_output.

# signal succeeds if any of the script's processes got the signal. On Linux, one
# that left the process group is still known by its environment.
signal() {
  local none=1 file
  kill -s "$1" -- "-$job" && none=0
  for file in $(grep -las "SEALANE_SSH=$mark" /proc/[0-9]*/environ); do
    file=${file#/proc/}
    kill -s "$1" "${file%/*}" && none=0
  done
  return $none
} 2> /dev/null

# sweep allows ten seconds between SIGTERM and SIGKILL, and fails if some process survives both.
sweep() {
  local tenths next=TERM
  for ((tenths = 0; tenths < 130; tenths++)); do
    signal "$next" || return 0
    ((tenths < 100)) && next=0 || next=KILL
    sleep 0.1
  done
  return 1
}

keep() {
  local folder job watcher status verdict=done
  trap '' HUP PIPE
  folder=$(mktemp -d) && printf %s "$script" > "$folder/script" && : > "$folder/output" || {
    printf '%s done\n' "$mark" >&2
    exit 126
  }

  set -m # each job below gets a process group
  (
    trap - HUP PIPE
    set -- "SEALANE_SSH=$mark" "SEALANE_OUTPUT=$folder/output" "${interpreter[@]}" "$folder/script"
    enter && export "$1" "$2" && shift 2 && exec "$@"
  ) < /dev/null 2>&1 &
  job=$!
  (
    while read -r -t "$silence"; do :; done
    sweep
  ) > /dev/null 2>&1 &
  watcher=$!
  set +m

  {
    wait "$job"
    status=$?
    kill -s KILL -- "-$watcher" && wait "$watcher"
  } 2> /dev/null
  if signal 0; then
    echo "sealane: stopping what the script left running"
    sweep || verdict=alive
  fi
  printf '%s %s\n' "$mark" "$verdict" >&2
  [[ -f $folder/output ]] && head -c "$max_output" "$folder/output" >&2
  rm -rf "$folder"
  exit "$status"
}
