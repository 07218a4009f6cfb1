import { Menu } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { LANGUAGES } from '../../domain/enums.ts';
import logo from '../logo.svg';
import { BASE_URL, brand } from '../state/installation.ts';
import { language, THEMES, theme } from '../state/preferences.ts';
import { getText } from '../text/index.ts';

export const LANGUAGE_NAMES = { en: 'English', 'zh-CN': '简体中文' };

export function BrandLogo() {
  return (
    <span class="brand">
      <img src={brand.value.hasLogo ? `${BASE_URL}/brand-logo` : logo} alt="" />
      {brand.value.name}
    </span>
  );
}

export function Preferences() {
  const text = getText().shell;
  return (
    <div class="preferences">
      <select
        aria-label={text.language}
        value={language.value}
        onChange={({ currentTarget }) => (language.value = currentTarget.value as typeof language.value)}
      >
        {LANGUAGES.map((code) => (
          <option key={code} value={code} lang={code}>
            {LANGUAGE_NAMES[code]}
          </option>
        ))}
      </select>
      <select
        aria-label={text.theme}
        value={theme.value}
        onChange={({ currentTarget }) => (theme.value = currentTarget.value as typeof theme.value)}
      >
        {THEMES.map((name) => (
          <option key={name} value={name}>
            {text.themes[name]}
          </option>
        ))}
      </select>
    </div>
  );
}

/** The navigation sidebar. In a narrow viewport it collapses into a menu. */
export function Sidebar({ badge, children }: { badge?: ComponentChildren; children: ComponentChildren }) {
  const [isOpen, setIsOpen] = useState(false);
  useEffect(() => {
    const closeMenu = () => setIsOpen(false);
    addEventListener('hashchange', closeMenu);
    return () => removeEventListener('hashchange', closeMenu);
  }, []);

  return (
    <aside class="sidebar" data-open={isOpen}>
      <button type="button" class="skip-link" onClick={() => document.querySelector('main')?.focus()}>
        {getText().shell.skipToContent}
      </button>
      <header>
        <BrandLogo />
        {badge}
        <button
          type="button"
          class="icon-button"
          aria-label={getText().shell.menu}
          aria-expanded={isOpen}
          onClick={() => setIsOpen(!isOpen)}
        >
          <Menu />
        </button>
      </header>
      {children}
    </aside>
  );
}
