import { NO_POLLING, useApiQuery } from '../../state/api.ts';
import { getEventTypeDescription, getText } from '../../text/index.ts';
import { QueryResult } from '../../ui/feedback.tsx';
import { JsonView } from '../../ui/json.tsx';
import { Card, Page } from '../../ui/layout.tsx';

export function Catalogue() {
  const text = getText().catalogue;
  const eventTypes = useApiQuery('GET /v1/event_types', {}, NO_POLLING);
  return (
    <Page title={text.title} subtitle={text.subtitle}>
      <Card>
        <QueryResult query={eventTypes}>
          {({ data }) =>
            data.map(({ name, description, example, schema }, index) => (
              <details key={name} class="event-type" open={index === 0}>
                <summary>
                  <b>{name}</b> <span>{getEventTypeDescription({ description })}</span>
                </summary>
                <p class="hint">{text.example}</p>
                <JsonView source={JSON.stringify(example)} />
                {schema && (
                  <>
                    <p class="hint">JSON Schema</p>
                    <JsonView source={JSON.stringify(schema)} />
                  </>
                )}
              </details>
            ))
          }
        </QueryResult>
      </Card>
    </Page>
  );
}
