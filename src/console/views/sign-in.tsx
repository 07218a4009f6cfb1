import { useState } from 'preact/hooks';
import { type SignInError, signIn } from '../state/session.ts';
import { getText } from '../text/index.ts';
import { getErrorMessage, Notice } from '../ui/feedback.tsx';
import { createSubmitHandler, Field } from '../ui/form.tsx';
import { useDocumentTitle } from '../ui/layout.tsx';
import { BrandLogo, Preferences } from '../ui/sidebar.tsx';

export function SignIn({ error }: { error?: SignInError }) {
  const text = getText().signIn;
  const [isSubmitting, setIsSubmitting] = useState(false);
  useDocumentTitle(text.submit);

  async function submitKey(key: string) {
    setIsSubmitting(true);
    await signIn(key, 'form');
    setIsSubmitting(false);
  }

  return (
    <main class="sign-in">
      <BrandLogo />
      <form class="card form" onSubmit={createSubmitHandler(({ key = '' }) => isSubmitting || void submitKey(key))}>
        <h1>{text.title}</h1>
        {error && (
          <Notice variant={error === 'sessionExpired' ? 'warning' : 'error'} role="alert">
            {error instanceof Error ? getErrorMessage(error) : text[error]}
          </Notice>
        )}
        <Field label={text.key} hint={text.keyHint} name="key" type="password" required autofocus />
        <button type="submit" class="primary" aria-disabled={isSubmitting}>
          {text.submit}
        </button>
      </form>
      <Preferences />
      <a href="docs">{getText().shell.reference}</a>
    </main>
  );
}
