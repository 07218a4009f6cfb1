#!/bin/sh
# Creates TEMPORAL_NAMESPACE unless it exists. Payhook registers its search attributes itself.
set -eu

# Temporal accepts connections shortly before it can serve requests.
for _ in $(seq 30); do
  temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 && exit
  temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 7d && exit
  sleep 2
done
exit 1
