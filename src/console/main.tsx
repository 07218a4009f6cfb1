import { QueryClientProvider } from '@tanstack/preact-query';
import { render } from 'preact';
import { queryClient } from './state/api.ts';
import { loadBrand } from './state/installation.ts';
import { session, startSession } from './state/session.ts';
import { LoadingIndicator } from './ui/feedback.tsx';
import { SecretDialog } from './ui/secret-dialog.tsx';
import { Toasts } from './ui/toasts.tsx';
import { Shell } from './views/shell.tsx';
import { SignIn } from './views/sign-in.tsx';
import './styles/index.css';

function Console() {
  const currentSession = session.value;
  switch (currentSession.state) {
    case 'resuming':
      return <LoadingIndicator />;
    case 'signed-out':
      return <SignIn error={currentSession.error} />;
    case 'signed-in':
      return <Shell identity={currentSession.identity} />;
  }
}

startSession();
await loadBrand();
render(
  <QueryClientProvider client={queryClient}>
    <Console />
    <SecretDialog />
    <Toasts />
  </QueryClientProvider>,
  document.getElementById('root') as HTMLElement,
);
