image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullSecrets: []

# Required: a Secret with the keys in secretKeys. The chart creates none, so that no key is in a release's values.
existingSecret: ""
# Each is mounted as a file, and passed as <name>_FILE. Add PAYHOOK_SMTP_URL or TEMPORAL_API_KEY if you use them.
secretKeys: [PAYHOOK_OPERATOR_KEY, PAYHOOK_ENCRYPTION_KEY, PAYHOOK_DATABASE_URL]

# The other settings of docs/configuration.md, for the API and the workers.
env:
  TEMPORAL_ADDRESS: temporal-frontend:7233

api:
  replicas: 2
  resources: { requests: { cpu: 250m, memory: 256Mi }, limits: { memory: 768Mi } }

worker:
  replicas: 2
  resources: { requests: { cpu: 500m, memory: 512Mi }, limits: { memory: 1Gi } }

relay:
  replicas: 0
  # A Secret with PAYHOOK_RELAY_SOURCE_URL and PAYHOOK_API_KEY. The relay gets no other key.
  existingSecret: ""
  resources: { requests: { cpu: 100m, memory: 128Mi }, limits: { memory: 256Mi } }
