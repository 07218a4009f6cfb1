import { effect, type Signal, signal } from '@preact/signals';
import { LANGUAGES } from '../../domain/enums.ts';

export const THEMES = ['system', 'light', 'dark'] as const;

function createPreference<Value extends string>(
  name: string,
  values: readonly Value[],
  defaultValue: Value,
): Signal<Value> {
  const key = `payhook.${name}`;
  const preference = signal(values.find((value) => value === localStorage.getItem(key)) ?? defaultValue);
  effect(() => {
    if (preference.value === defaultValue) localStorage.removeItem(key);
    else localStorage.setItem(key, preference.value);
  });
  return preference;
}

export const language = createPreference('language', LANGUAGES, navigator.language.startsWith('zh') ? 'zh-CN' : 'en');
export const theme = createPreference('theme', THEMES, 'system');

effect(() => {
  document.documentElement.lang = language.value;
  document.documentElement.dataset.theme = theme.value;
});
