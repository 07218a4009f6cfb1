import { signal } from '@preact/signals';
import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import { getText } from '../text/index.ts';
import { CopyButton } from './copy.tsx';
import { Dialog } from './dialog.tsx';
import { Notice } from './feedback.tsx';
import { ChoiceField, createSubmitHandler } from './form.tsx';

interface RevealedSecret {
  title: string;
  secret: string;
  hint: ComponentChildren;
  onClose?: () => void;
}

const revealedSecret = signal<RevealedSecret | undefined>(undefined);

/** Displays a value that the API returns only once. The dialog belongs to no view, so it outlasts any navigation. */
export function revealSecret(secret: RevealedSecret): void {
  revealedSecret.value = secret;
}

const confirmUnload = (event: Event) => event.preventDefault();

/** It closes only once the user has confirmed that the value is stored. */
export function SecretDialog() {
  const text = getText().common;
  const revealed = revealedSecret.value;
  useEffect(() => {
    if (revealed) addEventListener('beforeunload', confirmUnload);
    return () => removeEventListener('beforeunload', confirmUnload);
  }, [revealed]);
  if (!revealed) return null;

  function closeDialog() {
    revealedSecret.value = undefined;
    revealed?.onClose?.();
  }
  return (
    <Dialog title={revealed.title}>
      <form class="form" onSubmit={createSubmitHandler(closeDialog)}>
        <div class="secret">
          <code>{revealed.secret}</code>
          <CopyButton value={revealed.secret} />
        </div>
        <Notice variant="warning">{text.shownOnce}</Notice>
        <div>{revealed.hint}</div>
        <ChoiceField type="checkbox" required label={text.secretStored} />
        <footer class="actions">
          <button type="submit" class="primary">
            {text.done}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
