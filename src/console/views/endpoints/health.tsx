import type { Endpoint, EndpointHour } from '../../../client/index.ts';
import { toResourceRequest, useApiQuery } from '../../state/api.ts';
import { buildCurrentHref, currentRoute, replaceRoute } from '../../state/navigation.ts';
import { formatCount, formatMilliseconds, formatPercent } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { Chart } from '../../ui/chart.tsx';
import { QueryResult } from '../../ui/feedback.tsx';
import { Card, DescriptionItem } from '../../ui/layout.tsx';
import { SegmentedControl } from '../../ui/segmented-control.tsx';

export function HealthCard({ endpoint }: { endpoint: Endpoint }) {
  const text = getText().endpoint;
  const { health } = endpoint;
  const hours = currentRoute.value.params.hours === '168' ? 168 : 24;
  const stats = useApiQuery('GET /v1/webhook_endpoints/{id}/stats', {
    ...toResourceRequest(endpoint),
    query: { hours },
  });
  const rangeControl = (
    <SegmentedControl
      value={hours}
      onChange={(hours) => replaceRoute(buildCurrentHref({ hours: String(hours) }))}
      options={[
        [24, text.day],
        [168, text.week],
      ]}
    />
  );
  return (
    <Card title={text.health} actions={rangeControl}>
      <dl class="metrics">
        <DescriptionItem label={text.successRate} hint={text.recentAttempts}>
          {formatPercent(health.success_rate)}
        </DescriptionItem>
        <DescriptionItem label={text.p95} hint={text.recentAttempts}>
          {formatMilliseconds(health.p95_response_time_ms)}
        </DescriptionItem>
        <DescriptionItem label={text.consecutiveFailures}>{formatCount(health.consecutive_failures)}</DescriptionItem>
      </dl>
      <QueryResult query={stats}>{({ data }) => <Charts hours={data} />}</QueryResult>
    </Card>
  );
}

/** The maximum number of bars that are distinguishable in a narrow viewport. */
const MAX_BAR_COUNT = 28;

function aggregateHours(hours: EndpointHour[]): EndpointHour {
  const sumValues = (getValue: (hour: EndpointHour) => number) => hours.reduce((sum, hour) => sum + getValue(hour), 0);
  const successes = sumValues((hour) => hour.successes);
  const failures = sumValues((hour) => hour.failures);
  const totalResponseTimeMs = sumValues((hour) => (hour.mean_response_time_ms ?? 0) * (hour.successes + hour.failures));
  const meanMs = successes + failures === 0 ? null : Math.round(totalResponseTimeMs / (successes + failures));
  return { hour: hours[0]?.hour ?? '', successes, failures, mean_response_time_ms: meanMs };
}

function Charts({ hours }: { hours: EndpointHour[] }) {
  const text = getText().endpoint;
  const { successes, failures, mean_response_time_ms: meanMs } = aggregateHours(hours);
  if (meanMs === null) return <p class="charts hint">{text.noAttempts}</p>;
  const hoursPerBar = Math.ceil(hours.length / MAX_BAR_COUNT);
  const bars = hours.flatMap((_, index) =>
    index % hoursPerBar === 0 ? aggregateHours(hours.slice(index, index + hoursPerBar)) : [],
  );
  return (
    <div class="charts">
      <Chart
        points={bars}
        formatValue={(value) => formatCount(value ?? 0)}
        series={[
          { label: text.successes, variant: 'success', getValue: (hour) => hour.successes, summaryValue: successes },
          { label: text.failures, variant: 'error', getValue: (hour) => hour.failures, summaryValue: failures },
        ]}
      />
      <Chart
        points={bars}
        formatValue={formatMilliseconds}
        series={[
          {
            label: text.meanResponseTime,
            variant: 'info',
            getValue: (hour) => hour.mean_response_time_ms,
            summaryValue: meanMs,
          },
        ]}
      />
    </div>
  );
}
