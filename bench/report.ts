interface Target {
  min?: number;
  max?: number;
}

interface Measurement {
  label: string;
  value: number;
  unit?: string;
  /** Bounds on `value`. */
  target?: Target;
}

interface Comparison extends Measurement {
  baseline: { label: string; value: number };
  /** Bounds on `value / baseline.value`. */
  target?: Target;
}

export function formatCount(count: number): string {
  return count.toLocaleString('en');
}

function formatValue(value: number, unit = ''): string {
  return `${value.toLocaleString('en', { maximumSignificantDigits: 3 })} ${unit}`.trimEnd();
}

function formatTarget(value: number, { min, max }: Target = {}, unit?: string): string {
  const formatResult = (bound: string, isMet: boolean) => `${bound}: ${isMet ? 'met' : '**missed**'}`;
  if (min !== undefined) return formatResult(`≥ ${formatValue(min, unit)}`, value >= min);
  if (max !== undefined) return formatResult(`≤ ${formatValue(max, unit)}`, value <= max);
  return '';
}

function printRow(...cells: string[]): void {
  console.log(`| ${cells.join(' | ')} |`);
}

export function printTableHeader(title: string): void {
  console.log(`\n### ${title}\n`);
  printRow('Measurement', 'Payhook', 'Baseline', 'Ratio', 'Target');
  printRow('---', '---:', '---', '---:', '---');
}

export function printComparison({ label, value, unit, baseline, target }: Comparison): void {
  const ratio = value / baseline.value;
  const baselineCell = `${baseline.label}: ${formatValue(baseline.value)}`;
  printRow(label, formatValue(value, unit), baselineCell, ratio.toFixed(2), formatTarget(ratio, target));
}

/** Prints a value that has no baseline, such as a size. */
export function printMeasurement({ label, value, unit, target }: Measurement): void {
  printRow(label, formatValue(value, unit), '', '', formatTarget(value, target, unit));
}
