#!/bin/sh
# Creates or migrates Temporal's two databases. Each step is idempotent.
set -eu

migrate_database() {
  tool="temporal-sql-tool --plugin postgres12 --endpoint postgres --port 5432 --user payhook --database $1"
  $tool create-database
  $tool setup-schema --version 0.0
  $tool update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/$2/versioned"
}

migrate_database temporal temporal
migrate_database temporal_visibility visibility
