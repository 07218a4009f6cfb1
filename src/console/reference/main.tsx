import { QueryClient, QueryClientProvider, useQuery } from '@tanstack/preact-query';
import { FileJson, LayoutDashboard, SearchX } from 'lucide-preact';
import { Fragment, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { loadBrand } from '../state/installation.ts';
import { getText } from '../text/index.ts';
import { EmptyState, QueryResult } from '../ui/feedback.tsx';
import { Page } from '../ui/layout.tsx';
import { Preferences, Sidebar } from '../ui/sidebar.tsx';
import { type ApiDocument, type ApiOperation, groupOperations, loadDocument } from './document.ts';
import { Markdown, MethodBadge, OperationReference } from './operation.tsx';
import '../styles/index.css';
import './reference.css';

function Reference({ api }: { api: ApiDocument }) {
  const [filter, setFilter] = useState('');
  const matchesFilter = ({ method, path, summary }: ApiOperation) =>
    `${method} ${path} ${summary}`.toLowerCase().includes(filter.trim().toLowerCase());
  const groups = groupOperations(api)
    .map(([tag, operations]) => ({ tag, operations: operations.filter(matchesFilter) }))
    .filter(({ operations }) => operations.length > 0);

  // The browser resolves the URL fragment before the operations are rendered.
  useEffect(() => document.getElementById(location.hash.slice(1))?.scrollIntoView(), []);

  return (
    <div class="shell reference">
      <Sidebar badge={<span class="badge neutral">{api.info.version}</span>}>
        <nav>
          <input
            type="search"
            aria-label={getText().reference.filter}
            placeholder={getText().reference.filter}
            onInput={({ currentTarget }) => setFilter(currentTarget.value)}
          />
          {groups.map(({ tag, operations }) => (
            <div key={tag} lang="en">
              <p>{tag}</p>
              {operations.map(({ anchor, method, summary }) => (
                <a key={anchor} href={`#${anchor}`}>
                  <MethodBadge name={method} />
                  {summary}
                </a>
              ))}
            </div>
          ))}
        </nav>
        <footer>
          <a href="./">
            <LayoutDashboard />
            {getText().shell.console}
          </a>
          <a href="openapi.json">
            <FileJson />
            openapi.json
          </a>
          <Preferences />
        </footer>
      </Sidebar>
      <main tabIndex={-1}>
        <Page title={getText().shell.reference}>
          <Markdown text={api.info.description} />
          {groups.length === 0 && <EmptyState icon={SearchX} title={getText().filters.noMatches} />}
          {groups.map(({ tag, operations }) => (
            <Fragment key={tag}>
              <h2 lang="en">{tag}</h2>
              {operations.map((operation) => (
                <OperationReference key={operation.anchor} operation={operation} />
              ))}
            </Fragment>
          ))}
        </Page>
      </main>
    </div>
  );
}

function Root() {
  const api = useQuery({ queryKey: ['openapi'], queryFn: loadDocument, retry: false, networkMode: 'always' });
  return <QueryResult query={api}>{(api) => <Reference api={api} />}</QueryResult>;
}

await loadBrand();
render(
  <QueryClientProvider client={new QueryClient()}>
    <Root />
  </QueryClientProvider>,
  document.getElementById('root') as HTMLElement,
);
