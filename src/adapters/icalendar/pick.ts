// Which events of a calendar are holidays, and which are working days.
import type ICAL from 'ical.js';
import type { EventRules } from '../../domain/policies/except.ts';
import { textOf, valuesOf } from './event.ts';

/** What calendars call a day that is worked in exchange for a holiday, in the countries that have such days. */
const WORKDAY = /[补補]班|上班|[(（]班[)）]|(?<!non[- ]?)\bwork(ing)? ?day|(?<!не)рабоч|(?<!не)робоч|munkanap|làm bù/iu;

export function meaningOf(event: ICAL.Component, rules: EventRules): 'holiday' | 'workday' | 'nothing' {
  const labels = [textOf(event, 'summary'), ...categoriesOf(event)].map(folded);
  const isIn = (texts: readonly string[] = []): boolean =>
    texts.some((text) => labels.some((label) => label.includes(folded(text))));
  if (isIn(rules.ignore)) return 'nothing';
  if (isIn(rules.workdays)) return 'workday';
  return rules.holidays === undefined || isIn(rules.holidays) ? 'holiday' : 'nothing';
}

export function looksLikeWorkday(event: ICAL.Component): boolean {
  return [textOf(event, 'summary'), ...categoriesOf(event)].some((label) => WORKDAY.test(label));
}

export function isObservance(event: ICAL.Component): boolean {
  return categoriesOf(event).includes('Observance');
}

/** Google's holiday calendars have the category at the start of the description. */
function categoriesOf(event: ICAL.Component): string[] {
  const google = /^(Observance|Public holiday)/.exec(textOf(event, 'description'))?.[0];
  return [...valuesOf(event, 'categories'), ...(google === undefined ? [] : [google])];
}

function folded(text: string): string {
  return text.normalize('NFKC').toLowerCase();
}
