"""How long durable calls are waited for and kept."""

# A queued call whose message may have been lost is nudged again after this long.
RENUDGE_SECONDS = 2.0
# A worker is missed once it has not reported for this long, and then taken for dead after this.
SILENT_SECONDS = 10.0
MISSED_SECONDS = 5.0
# How long a worker holds on to a result while Postgres is down.
COMMIT_SECONDS = 120.0
KEPT_SECONDS = 24 * 3600
