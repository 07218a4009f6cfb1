import { Check, Copy } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { getText } from '../text/index.ts';

/** Copies `value` to the clipboard. With `accessibleName`, it renders as an icon button. */
export function CopyButton({ value, accessibleName }: { value: string; accessibleName?: string }) {
  const [isCopied, setIsCopied] = useState(false);
  // The Clipboard API requires a secure context: HTTPS or loopback.
  if (!isSecureContext) return null;

  async function copyValue() {
    await navigator.clipboard.writeText(value);
    setIsCopied(true);
    setTimeout(() => setIsCopied(false), 2000);
  }

  const label = isCopied ? getText().common.copied : getText().common.copy;
  return (
    <button
      type="button"
      class={accessibleName && 'icon-button'}
      aria-label={accessibleName && `${label}: ${accessibleName}`}
      onClick={copyValue}
    >
      {isCopied ? <Check /> : <Copy />}
      {!accessibleName && label}
    </button>
  );
}

export function CopyableId({ value, href }: { value: string; href?: string }) {
  return (
    <span class="copyable-id">
      <code>{href ? <a href={href}>{value}</a> : value}</code>
      <CopyButton value={value} accessibleName={value} />
    </span>
  );
}
