apiVersion: v2
name: payhook
description: Payhook's API, workers and outbox relay. PostgreSQL and Temporal are not included.
type: application
version: 0.2.0
appVersion: 0.2.0
