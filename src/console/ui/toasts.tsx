import { signal } from '@preact/signals';
import { getErrorMessage, Notice } from './feedback.tsx';

const activeToast = signal<{ variant: 'success' | 'error'; message: string } | undefined>(undefined);

function showToast(variant: 'success' | 'error', message: string, durationMs: number): void {
  const toast = { variant, message };
  activeToast.value = toast;
  setTimeout(() => {
    if (activeToast.value === toast) activeToast.value = undefined;
  }, durationMs);
}

export const showSuccessToast = (message: string): void => showToast('success', message, 4000);
export const showErrorToast = (error: Error): void => showToast('error', getErrorMessage(error), 10_000);

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {activeToast.value && <Notice variant={activeToast.value.variant}>{activeToast.value.message}</Notice>}
    </div>
  );
}
