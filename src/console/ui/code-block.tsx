import type { ComponentChildren } from 'preact';

export function CodeBlock({ children, lang }: { children: ComponentChildren; lang?: string }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard can scroll only a focusable element
    <pre class="code" lang={lang} tabIndex={0}>
      {children}
    </pre>
  );
}
