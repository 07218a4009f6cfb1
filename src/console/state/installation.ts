import { signal } from '@preact/signals';
import { DEFAULT_BRAND_NAME } from '../../domain/brand.ts';

/** The URL that the API's paths follow. It has a path behind a reverse proxy. */
export const BASE_URL = new URL('.', location.href).href.replace(/\/$/, '');

export const brand = signal<{ name: string; color?: string; hasLogo?: boolean }>({ name: DEFAULT_BRAND_NAME });

/** Never rejects: without the server, the page still has to say that it is unreachable. */
export async function loadBrand(): Promise<void> {
  const response = await fetch(`${BASE_URL}/brand.json`).catch(() => undefined);
  if (!response?.ok) return;
  brand.value = await response.json();
  const { color, hasLogo } = brand.value;
  if (hasLogo) document.querySelector('link[rel=icon]')?.setAttribute('href', `${BASE_URL}/brand-logo`);
  if (!color) return;
  document.documentElement.style.setProperty('--brand', color);
  document.documentElement.dataset.branded = '';
}
