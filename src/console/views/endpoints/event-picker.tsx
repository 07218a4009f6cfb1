import { useState } from 'preact/hooks';
import type { EventType } from '../../../client/index.ts';
import { TEST_EVENT_TYPE } from '../../../domain/enums.ts';
import { isSubscribed, matchesPattern } from '../../../domain/subscription.ts';
import { getEventTypeDescription, getText } from '../../text/index.ts';
import { ChoiceField } from '../../ui/form.tsx';

interface EventPickerProps {
  catalogue: EventType[];
  events: string[];
  onChange: (events: string[]) => void;
}

const getFamilyPattern = (name: string) => name.replace(/\..*/, '.*');

/** The catalogue as a tree of checkboxes: `*`, each `family.*`, and its names. */
export function EventPicker({ catalogue, events, onChange }: EventPickerProps) {
  const text = getText().editor;
  // A subscription created through the API may contain patterns that are not in the catalogue.
  const [initialEvents] = useState(events);
  const catalogueNames = catalogue.map(({ name }) => name).filter((name) => name !== TEST_EVENT_TYPE);
  const names = [...new Set([...catalogueNames, ...initialEvents])].filter((name) => name !== '*');
  const families = [...new Set(names.map(getFamilyPattern))];

  /** Returns `events` without `name`. A wildcard that matches `name` is expanded into the fewest remaining patterns. */
  function removePattern(name: string) {
    const remainingPatterns = [...new Set([...families, ...names])].filter(
      (pattern) => isSubscribed(events, pattern) && !matchesPattern(name, pattern) && !matchesPattern(pattern, name),
    );
    return remainingPatterns.filter(
      (pattern) => !remainingPatterns.some((wildcard) => wildcard !== pattern && matchesPattern(wildcard, pattern)),
    );
  }

  function renderOption(name: string) {
    const isSelected = isSubscribed(events, name);
    const otherPatterns = events.filter((pattern) => !matchesPattern(name, pattern));
    const type = catalogue.find((type) => type.name === name);
    return (
      <ChoiceField
        key={name}
        type="checkbox"
        label={name === '*' ? text.allEvents : name}
        hint={name.endsWith('*') ? text.wildcardHint : type && getEventTypeDescription(type)}
        checked={isSelected}
        onChange={() => onChange(isSelected ? removePattern(name) : [...otherPatterns, name])}
      />
    );
  }

  return (
    <fieldset name="events">
      <legend>{getText().events.title}</legend>
      <div class="event-picker">
        {renderOption('*')}
        {families.map((family) => (
          <div key={family}>
            {renderOption(family)}
            <div>{names.filter((name) => name !== family && getFamilyPattern(name) === family).map(renderOption)}</div>
          </div>
        ))}
      </div>
    </fieldset>
  );
}
