/**
 * A POSIX script that waits for cloud-init, which has no time limit of its own. Without `seconds`, the caller sets one.
 * Exit code 2 means "done, with recoverable errors" but also a usage error, so the status is read too.
 * Before 22.2 cloud-init can crash for other users than root.
 */
export function cloudInitScript(seconds?: number): string {
  const limit = seconds ? `if command -v timeout >/dev/null; then limit='timeout ${seconds}'; fi` : '';
  return `program=$(command -v cloud-init) || { echo 'Note: cloud-init is not installed, so there is nothing to wait for.'; exit 0; }
root=; if [ "$(id -u)" != 0 ] && sudo -n true 2>/dev/null; then root='sudo -n'; fi
limit=; ${limit}
echo 'Waiting for cloud-init.'
report=$($root $limit "$program" status --wait 2>&1) && code=0 || code=$?
case "$code $report" in
  *'status: error'*) ;;
  [02]' '*'status: disabled'*) echo 'Note: cloud-init is disabled.'; exit 0 ;;
  '0 '*) echo 'cloud-init is done.'; exit 0 ;;
  '2 '*'status: done'* | '2 '*'status: degraded'*)
    echo 'Note: cloud-init is done, with recoverable errors:'; $root "$program" status --long 2>&1 || :; exit 0 ;;
  '127 '*) echo 'Note: cloud-init is not installed, so there is nothing to wait for.'; exit 0 ;;
  '124 '*) echo "cloud-init did not finish in time ($limit)."; exit 1 ;;
esac
if [ "$code" -gt 128 ]; then echo "cloud-init status was ended (exit code $code). $report"; exit "$code"; fi
echo "cloud-init failed (exit code $code):"; printf '%s\\n' "$report"; $root "$program" status --long 2>&1 || :
exit 1`;
}
