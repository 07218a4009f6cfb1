import { getText } from '../text/index.ts';
import { CodeBlock } from '../ui/code-block.tsx';
import { CopyButton } from '../ui/copy.tsx';
import { JsonView } from '../ui/json.tsx';
import {
  type ApiOperation,
  findObjectSchema,
  formatType,
  getEnumValues,
  getJsonSchema,
  type Schema,
} from './document.ts';
import { buildCurlCommand, buildSample, getResponseOwner } from './samples.ts';

/** Renders paragraphs and code spans, the only Markdown syntax that the OpenAPI document uses. */
export function Markdown({ text }: { text: string | undefined }) {
  return text?.split('\n\n').map((paragraph) => (
    <p key={paragraph} class="markdown" lang="en">
      {paragraph.split('`').map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </p>
  ));
}

export function MethodBadge({ name }: { name: string }) {
  const variant = { GET: 'info', POST: 'success', DELETE: 'error' }[name] ?? 'warning';
  return <code class={`method ${variant}`}>{name}</code>;
}

interface PropertyProps {
  name: string;
  schema: Schema;
  required?: boolean;
  parameterLocation?: string;
}

function Property({ name, schema, required, parameterLocation }: PropertyProps) {
  const text = getText().reference;
  const objectSchema = findObjectSchema(schema);
  const enumValues = getEnumValues(schema);
  return (
    <li>
      <div class="tags">
        <code class="name">{name}</code>
        <small>
          {formatType(schema)}
          {'default' in schema && ` = ${JSON.stringify(schema.default)}`}
          {parameterLocation && ` · ${parameterLocation}`}
        </small>
        {required && <span class="badge warning">{text.required}</span>}
      </div>
      <Markdown text={schema.description} />
      {enumValues.length > 1 && <Markdown text={enumValues.map((enumValue) => `\`${enumValue}\``).join(' ')} />}
      {objectSchema && (
        <details>
          <summary>{text.fields}</summary>
          <Properties schema={objectSchema} />
        </details>
      )}
    </li>
  );
}

function Properties({ schema, isInput }: { schema: Schema; isInput?: boolean }) {
  const { required, anyOf = [schema] } = schema;
  const properties: Record<string, Schema> = Object.assign({}, ...anyOf.map((variant) => variant.properties));
  return (
    <ul class="properties">
      {Object.entries(properties).map(([name, schema]) => (
        <Property key={name} name={name} schema={schema} required={isInput && required?.includes(name)} />
      ))}
    </ul>
  );
}

function RequestSamples({ operation }: { operation: ApiOperation }) {
  const { responses = {} } = operation;
  const [status, successResponse] = Object.entries(responses).findLast(([status]) => status.startsWith('2')) ?? [];
  const responseSchema = getJsonSchema(successResponse);
  const curlCommand = buildCurlCommand(operation);
  return (
    <>
      <h4>
        curl <CopyButton value={curlCommand} accessibleName={`curl ${operation.method} ${operation.path}`} />
      </h4>
      <CodeBlock>{curlCommand}</CodeBlock>
      {responseSchema && (
        <>
          <h4>{status}</h4>
          <JsonView source={JSON.stringify(buildSample(responseSchema, getResponseOwner(operation)))} />
        </>
      )}
    </>
  );
}

function WebhookSample({ operation }: { operation: ApiOperation }) {
  return (
    <>
      <h4>{getText().reference.body}</h4>
      <JsonView source={JSON.stringify(buildSample(getJsonSchema(operation.requestBody) ?? {}))} />
    </>
  );
}

export function OperationReference({ operation }: { operation: ApiOperation }) {
  const text = getText().reference;
  const { parameters = [], responses = {} } = operation;
  const body = getJsonSchema(operation.requestBody);

  return (
    <article id={operation.anchor} class="card operation">
      <div>
        <h3 lang="en">
          <a href={`#${operation.anchor}`}>{operation.summary}</a>
        </h3>
        <p>
          <MethodBadge name={operation.method} />{' '}
          {operation.isWebhook ? text.webhookUrl : <code>{operation.path}</code>}
        </p>
        <Markdown text={operation.description} />
        {parameters.length > 0 && (
          <>
            <h4>{text.parameters}</h4>
            <ul class="properties">
              {parameters.map(({ name, in: parameterLocation, required, description, schema }) => (
                <Property
                  key={name}
                  name={name}
                  parameterLocation={parameterLocation}
                  required={required}
                  schema={{ description, ...schema }}
                />
              ))}
            </ul>
          </>
        )}
        {body && (
          <>
            <h4>{text.body}</h4>
            <Properties schema={body} isInput />
          </>
        )}
        <h4>{text.responses}</h4>
        {Object.entries(responses).map(([status, response]) => (
          <details key={status}>
            <summary>
              <code class={`status-code ${status.startsWith('2') ? 'success' : 'error'}`}>{status}</code>{' '}
              {response.description}
            </summary>
            <Properties schema={getJsonSchema(response) ?? {}} />
          </details>
        ))}
      </div>
      <div class="samples">
        {operation.isWebhook ? <WebhookSample operation={operation} /> : <RequestSamples operation={operation} />}
      </div>
    </article>
  );
}
