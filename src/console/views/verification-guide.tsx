import { useQuery } from '@tanstack/preact-query';
import { buildCurrentHref, currentRoute, replaceRoute } from '../state/navigation.ts';
import { getText } from '../text/index.ts';
import { CodeBlock } from '../ui/code-block.tsx';
import { CopyButton } from '../ui/copy.tsx';
import { QueryResult } from '../ui/feedback.tsx';
import { Card, Page } from '../ui/layout.tsx';
import { SegmentedControl } from '../ui/segmented-control.tsx';

/** The tested examples themselves, each loaded when it is selected. */
const VERIFIERS = {
  'Node.js': () => import('../../../examples/node/server.ts?raw'),
  Python: () => import('../../../examples/python/payhook.py?raw'),
  PHP: () => import('../../../examples/php/payhook.php?raw'),
  Go: () => import('../../../examples/go/webhook/webhook.go?raw'),
};
const LANGUAGE_NAMES = Object.keys(VERIFIERS) as (keyof typeof VERIFIERS)[];

export function VerificationGuide() {
  const text = getText().verify;
  const language = LANGUAGE_NAMES.find((name) => name === currentRoute.value.params.language) ?? 'Node.js';
  const source = useQuery({
    queryKey: ['verifier', language],
    queryFn: async () => (await VERIFIERS[language]()).default,
  });
  return (
    <Page title={text.title} subtitle={text.subtitle}>
      <Card>
        <div class="card-body">
          <ol class="steps">
            {text.steps.map((step) => (
              <li key={step}>{step}</li>
            ))}
          </ol>
        </div>
      </Card>
      <Card title={text.verifier} actions={source.data && <CopyButton value={source.data} />}>
        <div class="filters">
          <SegmentedControl
            value={language}
            onChange={(name) => replaceRoute(buildCurrentHref({ language: name }))}
            options={LANGUAGE_NAMES.map((name) => [name, name])}
          />
        </div>
        <QueryResult query={source}>{(code) => <CodeBlock lang="en">{code}</CodeBlock>}</QueryResult>
      </Card>
    </Page>
  );
}
