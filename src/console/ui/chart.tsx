import { useState } from 'preact/hooks';
import { formatDateTime } from '../text/format.ts';

export interface Series<Point> {
  label: string;
  variant: 'success' | 'error' | 'info';
  getValue: (point: Point) => number | null;
  /** The value in the legend while no bar is hovered. */
  summaryValue: number | null;
}

interface ChartProps<Point> {
  points: Point[];
  series: Series<Point>[];
  formatValue: (value: number | null) => string;
}

/** Rounds `value` up to an even multiple of a power of ten, so that the middle tick is an integer. */
function computeAxisMax(value: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(value / 2)));
  return Math.max(2, Math.ceil(value / step) * step);
}

/** A stacked bar chart over time. The legend shows the values of the hovered or selected bar. */
export function Chart<Point extends { hour: string }>({ points, series, formatValue }: ChartProps<Point>) {
  const [hoveredHour, setHoveredHour] = useState<string>();
  const hoveredPoint = points.find(({ hour }) => hour === hoveredHour);
  const getStackTotal = (point: Point) => series.reduce((sum, { getValue }) => sum + (getValue(point) ?? 0), 0);
  const axisMax = computeAxisMax(Math.max(...points.map(getStackTotal)));
  const tickPoints = [points[0], points[points.length >> 1], points.at(-1)];
  const selectPoint = ({ currentTarget }: { currentTarget: HTMLInputElement }) =>
    setHoveredHour(points[currentTarget.valueAsNumber]?.hour);

  return (
    <figure class="chart">
      <figcaption>
        {series.map(({ label, variant, getValue, summaryValue }) => (
          <span key={label} class={`legend ${variant}`}>
            {label} <b>{formatValue(hoveredPoint ? getValue(hoveredPoint) : summaryValue)}</b>
          </span>
        ))}
        {hoveredPoint && <time>{formatDateTime(hoveredPoint.hour)}</time>}
      </figcaption>
      <div class="axis-y" aria-hidden="true">
        {[axisMax, axisMax / 2, 0].map((value) => (
          <span key={value}>{formatValue(value)}</span>
        ))}
      </div>
      <div class="bars" aria-hidden="true" onPointerLeave={() => setHoveredHour(undefined)}>
        {points.map((point) => (
          <div key={point.hour} onPointerEnter={() => setHoveredHour(point.hour)}>
            {series.map(({ label, variant, getValue }) => {
              const heightRatio = (getValue(point) ?? 0) / axisMax;
              return heightRatio > 0 && <i key={label} class={variant} style={{ height: `${heightRatio * 100}%` }} />;
            })}
          </div>
        ))}
      </div>
      <div class="axis-x" aria-hidden="true">
        {tickPoints.map((point) => point && <span key={point.hour}>{formatDateTime(point.hour)}</span>)}
      </div>
      <input
        type="range"
        aria-label={series.map(({ label }) => label).join(', ')}
        aria-valuetext={
          hoveredPoint &&
          [
            formatDateTime(hoveredPoint.hour),
            ...series.map(({ label, getValue }) => `${label} ${formatValue(getValue(hoveredPoint))}`),
          ].join(', ')
        }
        max={points.length - 1}
        defaultValue={points.length - 1}
        onFocus={selectPoint}
        onInput={selectPoint}
        onBlur={() => setHoveredHour(undefined)}
      />
    </figure>
  );
}
