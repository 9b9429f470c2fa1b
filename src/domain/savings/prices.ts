import { KubetideError } from '../errors.ts';
import type { Load } from '../inspect/load.ts';

export const GIB = 2 ** 30;

/** Of one pod, one core and one GiB, each for an hour. */
export interface Prices extends Load {
  currency?: string;
}

/** Pod-, core- and byte-hours, as reports give them. */
export interface Hours {
  podHours: number;
  coreHours: number;
  gibHours: number;
  /** Only with prices. */
  cost?: number;
}

export function toHours({ pods, cpu, memory }: Load, prices?: Prices): Hours {
  const hours = { podHours: pods, coreHours: cpu, gibHours: memory / GIB };
  if (prices === undefined) return hours;
  return { ...hours, cost: pods * prices.pods + cpu * prices.cpu + hours.gibHours * prices.memory };
}

/** `1,234` is a different number in different countries, so only a decimal point is taken. */
export function parsePrice(text: string): number {
  if (/^(\d{1,9}(\.\d*)?|\.\d+)$/.test(text.trim())) return Number(text);
  throw new KubetideError('InvalidInput', 'It must be a number with a decimal point and no currency, such as 0.04.');
}

/** `1,234.50 EUR` */
export function formatMoney(amount: number, currency?: string): string {
  // An amount below a cent would otherwise read as nothing.
  const digits = amount !== 0 && Math.abs(amount) < 0.01 ? { maximumSignificantDigits: 2 } : CENTS;
  return [amount.toLocaleString('en', digits), currency].filter(Boolean).join(' ');
}

const CENTS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
