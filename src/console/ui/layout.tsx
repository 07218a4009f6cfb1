import { ChevronLeft } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import { brand } from '../state/installation.ts';

interface PageProps {
  title: string;
  subtitle?: ComponentChildren;
  badge?: ComponentChildren;
  back?: { label: string; href: string };
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function useDocumentTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · ${brand.value.name}`;
  }, [title]);
}

/** Inserts `<wbr>` before each slash, so that a URL wraps between path segments. */
const insertWordBreaks = (text: string) => text.split(/\b(?=\/)/).map((part, index) => [<wbr key={index} />, part]);

export function Page({ title, subtitle, badge, back, actions, children }: PageProps) {
  useDocumentTitle(title);
  return (
    <>
      <header class="page-header">
        {back && (
          <a class="back-link" href={back.href}>
            <ChevronLeft />
            {back.label}
          </a>
        )}
        <div class="page-title">
          <div>
            <h1>{insertWordBreaks(title)}</h1>
            {badge}
          </div>
          {subtitle && <p>{subtitle}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </>
  );
}

interface CardProps {
  title?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, actions, children }: CardProps) {
  return (
    <section class="card">
      {title && (
        <header>
          <h2>{title}</h2>
          {actions && <div class="actions">{actions}</div>}
        </header>
      )}
      {children}
    </section>
  );
}

/** A term and its value in a `<dl>`. Renders nothing if `children` is null, undefined or false. */
export function DescriptionItem({
  label,
  hint,
  children,
}: {
  label: string;
  hint?: ComponentChildren;
  children: ComponentChildren;
}) {
  if (children === null || children === undefined || children === false) return null;
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
      {hint && <dd class="hint">{hint}</dd>}
    </div>
  );
}
