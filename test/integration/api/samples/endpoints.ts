export const seedSamples = ({ url }) => ({
  bodies: {
    'POST /v1/webhook_endpoints/{id}/preview_filter': { filter: [{ path: 'amount', op: 'gt', value: '1' }] },
    'POST /v1/webhook_endpoints': { url },
    'PATCH /v1/webhook_endpoints/{id}': { description: 'Changed' },
    'POST /v1/webhook_endpoints/{id}/compare_credentials': { secret: 'candidate' },
    'PUT /api/v1/merchant/webhook': { url },
  },
});
