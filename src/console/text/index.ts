import { OPERATIONAL_EVENTS, PAYMENT_EVENTS, TEST_EVENT } from '../../domain/built-in-event-types.ts';
import { language } from '../state/preferences.ts';
import { en } from './en.ts';
import { zh } from './zh.ts';
import { zhEventTypes } from './zh-event-types.ts';

/** Returns the UI text in the selected language. A component that calls this re-renders when `language` changes. */
export const getText = (): typeof en => ({ en, 'zh-CN': zh })[language.value];

// Keyed by the English description, because a custom catalogue can redefine a built-in event type.
const ZH_DESCRIPTIONS = new Map(
  [...PAYMENT_EVENTS, TEST_EVENT, ...OPERATIONAL_EVENTS].map(({ name, description }) => [
    description,
    zhEventTypes[name],
  ]),
);

/** Translates the `description` of a built-in event type. Returns that of a custom catalogue unchanged. */
export const getEventTypeDescription = ({ description }: { description: string }): string =>
  (language.value === 'zh-CN' && ZH_DESCRIPTIONS.get(description)) || description;
