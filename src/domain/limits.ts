/** The documented limits. Each error message takes its number from here. */
export const LIMITS = {
  eventBytes: 256 * 1024,
  batchBytes: 8 * 1024 * 1024,
  batchEvents: 1000,
  deliveriesPerRequest: 20_000,
  jsonDepth: 64,
  urlLength: 2048,
  endpointsPerMerchant: 100,
  customHeaders: 20,
  headerLength: 4096,
  searchKeyLength: 256,
  responseBodyBytes: 4096,
  chartedHours: 168,
  pageSize: 250,
  pageBytes: 4 * 1024 * 1024,
  subscriptions: 200,
  filterConditions: 20,
  filterListValues: 100,
  pemLength: 32 * 1024,
  requestSeconds: 10,
  requestHeadBytes: 16 * 1024,
  /** Per merchant and process. Further requests are queued. */
  concurrentRequests: 2,
  /** Per merchant and process. Above the default burst, so that a burst is never rejected. */
  queuedRequests: 256,
} as const;
