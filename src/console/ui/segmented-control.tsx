interface SegmentedControlProps<Value> {
  options: [value: Value, label: string][];
  value: Value;
  onChange: (value: Value) => void;
}

/** A group of toggle buttons, of which the one for `value` is pressed. */
export function SegmentedControl<Value>({ options, value, onChange }: SegmentedControlProps<Value>) {
  return (
    <div class="segmented-control">
      {options.map(([option, label]) => (
        <button key={label} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {label}
        </button>
      ))}
    </div>
  );
}
