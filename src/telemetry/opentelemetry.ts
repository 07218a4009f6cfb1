// The spans are started explicitly. Nothing is instrumented, so no trace header is added to a request or a workflow.
import { defaultTextMapGetter, ROOT_CONTEXT, SpanKind, SpanStatusCode } from '@opentelemetry/api';
import {
  callWithTimeout,
  getNumberFromEnv,
  getStringFromEnv,
  globalErrorHandler,
  setGlobalErrorHandler,
  W3CTraceContextPropagator,
} from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import {
  BatchSpanProcessor,
  ParentBasedSampler,
  type Sampler,
  type SpanExporter,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from '@opentelemetry/sdk-trace';
import type { Logger } from './logger.ts';
import type { Span, Tracer } from './tracer.ts';

const SPAN_KINDS = { server: SpanKind.SERVER, client: SpanKind.CLIENT };
const SHUTDOWN_TIMEOUT_MS = 3000;

const readSetting = (name: string): string | undefined => getStringFromEnv(name)?.trim().toLowerCase();

async function createExporter(): Promise<SpanExporter> {
  const exporterName = readSetting('OTEL_TRACES_EXPORTER') ?? 'otlp';
  if (exporterName !== 'otlp') throw new Error(`OTEL_TRACES_EXPORTER must be otlp or none, not "${exporterName}"`);
  const protocol =
    readSetting('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') ?? readSetting('OTEL_EXPORTER_OTLP_PROTOCOL') ?? 'http/protobuf';
  if (protocol === 'http/json')
    return new (await import('@opentelemetry/exporter-trace-otlp-http')).OTLPTraceExporter();
  if (protocol === 'http/protobuf')
    return new (await import('@opentelemetry/exporter-trace-otlp-proto')).OTLPTraceExporter();
  throw new Error(`OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json, not "${protocol}"`);
}

function createSampler(): Sampler {
  const name = readSetting('OTEL_TRACES_SAMPLER') ?? 'parentbased_always_on';
  const ratios = new Map([
    ['always_on', 1],
    ['always_off', 0],
    ['traceidratio', getNumberFromEnv('OTEL_TRACES_SAMPLER_ARG') ?? 1],
  ]);
  const ratio = ratios.get(name.replace(/^parentbased_/, ''));
  if (ratio === undefined) {
    throw new Error(
      `OTEL_TRACES_SAMPLER must be one of ${[...ratios.keys()].join(', ')}, with or without parentbased_, not "${name}"`,
    );
  }
  const root = new TraceIdRatioBasedSampler(ratio);
  return name.startsWith('parentbased_') ? new ParentBasedSampler({ root }) : root;
}

export async function createOpenTelemetryTracer(log: Logger): Promise<Tracer> {
  setGlobalErrorHandler((error) => log.warn({ err: error }, 'exporting spans failed'));
  const processor = new BatchSpanProcessor({
    exporter: await createExporter(),
    scheduledDelayMillis: getNumberFromEnv('OTEL_BSP_SCHEDULE_DELAY'),
    exportTimeoutMillis: getNumberFromEnv('OTEL_BSP_EXPORT_TIMEOUT'),
    maxQueueSize: getNumberFromEnv('OTEL_BSP_MAX_QUEUE_SIZE'),
    maxExportBatchSize: getNumberFromEnv('OTEL_BSP_MAX_EXPORT_BATCH_SIZE'),
  });
  const resource = defaultResource()
    .merge(resourceFromAttributes({ 'service.name': 'payhook' }))
    .merge(detectResources({ detectors: [envDetector] }));
  const provider = new TracerProvider({ resource, sampler: createSampler(), spanProcessors: [processor] });
  const tracer = provider.getTracer('payhook');
  const propagator = new W3CTraceContextPropagator();

  function startSpan(kind: keyof typeof SPAN_KINDS, traceparent: string | null | undefined): Span {
    const parent = propagator.extract(ROOT_CONTEXT, { traceparent }, defaultTextMapGetter);
    const span = tracer.startSpan(kind, { kind: SPAN_KINDS[kind] }, parent);
    const { traceId, spanId, traceFlags } = span.spanContext();
    return {
      traceparent: `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`,
      end({ name, attributes, isError }) {
        if (isError) span.setStatus({ code: SpanStatusCode.ERROR });
        span.updateName(name).setAttributes(attributes).end();
      },
    };
  }

  return {
    startSpan,
    [Symbol.asyncDispose]: () => callWithTimeout(provider.shutdown(), SHUTDOWN_TIMEOUT_MS).catch(globalErrorHandler),
  };
}
