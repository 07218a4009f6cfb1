import { DEMO_MERCHANT } from '../../domain/enums.ts';

interface BannerOptions {
  url: string;
  signInUrl: string;
  temporalUiUrl?: string;
  /** Undefined if it came from the settings, and so must not be printed. */
  operatorKey?: string;
  /** Undefined if it has been revoked. */
  demoKey?: string;
}

/** Returns the text that `payhook dev` prints: its addresses and keys, and how to deliver a first event. */
export function formatBanner({ url, signInUrl, temporalUiUrl, operatorKey, demoKey }: BannerOptions): string {
  const merchantKey = demoKey ?? '(revoked)';
  const operator = operatorKey ?? '$PAYHOOK_OPERATOR_KEY';
  const endpointsUrl = `${url}/v1/webhook_endpoints`;
  const merchantAuthorization = `-H "Authorization: Bearer ${merchantKey}"`;
  // The receiver prints a line once it listens, and the requests wait for that line.
  const receiverScript = `http.createServer((q, s) => q.on('end', () => s.end(() => process.exit())).pipe(process.stdout))
    .listen(4242, '127.0.0.1', console.log)`;

  return `
Payhook is running in test mode. Ctrl-C stops it.

  API             ${url}  (reference at /docs)
  Console         ${signInUrl}
  Temporal UI     ${temporalUiUrl ?? '(your own server)'}
  Operator's key  ${operator}
  Merchant's key  ${merchantKey}  (merchant "${DEMO_MERCHANT}")

To deliver a first event, paste this into another terminal. It starts a receiver for one
request, adds it as an endpoint, publishes a payment, and deletes the endpoint again:

  node -e "${receiverScript}" | { read -r listening
  id=$(curl -sS ${endpointsUrl} ${merchantAuthorization} \\
    -d '{"url":"http://127.0.0.1:4242/webhooks"}' | node -p 'JSON.parse(fs.readFileSync(0)).id')
  curl -sS ${url}/v1/events -H "Authorization: Bearer ${operator}" \\
    -d '{"merchant_id":"${DEMO_MERCHANT}","type":"payment.succeeded","data":{"payment_id":"pay_1","amount":"10.10"}}'; echo
  printf 'Received: '; cat; echo
  curl -sS -X DELETE "${endpointsUrl}/$id" ${merchantAuthorization}; }

`;
}
