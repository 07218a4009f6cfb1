import type { Logger } from './logger.ts';

export interface SpanResult {
  name: string;
  /** None may hold a payload, a secret or a URL's query. */
  attributes: Record<string, string | number | undefined>;
  isError: boolean;
}

export interface Span {
  /** The W3C trace context of this span, by which later work becomes its child. */
  traceparent: string;
  /** A span that is never ended is not exported. */
  end(result: SpanResult): void;
}

/** Disposal exports the remaining spans. */
export interface Tracer extends AsyncDisposable {
  /** Starts a child of `traceparent` or, if that is missing or invalid, a new trace. */
  startSpan(kind: 'server' | 'client', traceparent: string | null | undefined): Span;
}

/** Returns undefined, and loads no library, unless the standard `OTEL_*` variables in `env` ask for traces. */
export async function loadTracer(env: NodeJS.ProcessEnv, log: Logger): Promise<Tracer | undefined> {
  const hasValue = (name: string, value: string) => env[name]?.trim().toLowerCase() === value;
  const isConfigured = Object.entries(env).some(([name, value]) => name.startsWith('OTEL_') && value?.trim());
  if (!isConfigured || hasValue('OTEL_SDK_DISABLED', 'true') || hasValue('OTEL_TRACES_EXPORTER', 'none'))
    return undefined;
  return (await import('./opentelemetry.ts')).createOpenTelemetryTracer(log);
}
