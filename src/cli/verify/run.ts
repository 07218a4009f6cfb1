import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { createApiClient } from '../connection.ts';
import type { CliContext } from '../context.ts';
import { EXIT_CODES, UsageError } from '../errors.ts';
import { readInputBytes } from '../input.ts';
import { resolveSecret } from '../options.ts';
import type { JsonOption } from '../output.ts';
import { parseCapture } from './capture.ts';
import { diagnoseCapture } from './diagnose.ts';

const SERVER_TIMEOUT_MS = 3000;

export interface VerifyOptions extends JsonOption {
  secret?: string;
  header?: Record<string, string>;
  signature?: string;
  at?: string;
}

export async function verifyCapture(
  context: CliContext,
  path: string | undefined,
  options: VerifyOptions,
): Promise<void> {
  const { process, output } = context;
  const { signature, at } = options;
  const secret = resolveSecret(context, options);
  if (!secret) throw new UsageError('The receiver’s secret is required, in --secret or WEBHOOK_SECRET.');
  if (path === undefined && process.stdin.isTTY) throw new UsageError('Specify the file that contains the request.');
  const nowMs = at === undefined ? Date.now() : Date.parse(at);
  if (Number.isNaN(nowMs)) throw new UsageError('--at must be a time such as 2027-01-04T10:30:45Z.');

  // The verifier prefers this header, and accepts the format of either signature header in it.
  const headerOverrides = { ...options.header, ...(signature && { 'X-Paygate-Signature': signature }) };
  // Invalid bytes are not an input error here: the diagnosis reports them as the cause of the mismatch.
  const capture = parseCapture(legacyHookDecode(await readInputBytes(context, path ?? '-')), headerOverrides);
  const { cause, explanation } = await diagnoseCapture(capture, {
    secret,
    nowSeconds: Math.floor(nowMs / 1000),
    fetchOriginalBody: (eventId) => fetchEventBody(context, eventId),
  });

  const isValid = cause === null;
  output.printResult(options, { valid: isValid, cause, message: explanation.join(' ') }, () => {
    const [summary, ...details] = explanation;
    output.printLine(summary, isValid ? 'green' : 'red');
    for (const line of details) output.printLine(line);
  });
  if (isValid && capture.hasTrailingWhitespace) {
    output.printStderr('Whitespace after the body was ignored. A receiver must not add any.', 'dim');
  }
  if (!isValid) process.exitCode = EXIT_CODES.failed;
}

/** Returns undefined on any error, because the server is optional for this command. */
async function fetchEventBody(context: CliContext, id: string): Promise<string | undefined> {
  try {
    const client = await createApiClient(context, { retries: 0, timeoutMs: SERVER_TIMEOUT_MS });
    return (await client.call('GET /v1/events/{id}', { params: { id } })).body;
  } catch {
    return undefined;
  }
}
