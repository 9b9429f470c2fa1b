import { KubetideError } from './errors.ts';

const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,4}))?$/;
const POWERS_OF_TEN: Readonly<Record<string, number>> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};

/** The number nearest to a Kubernetes quantity such as `10500m`, `1Gi` or `1e3`. Letter case matters, as it does there. */
export function parseQuantity(text: string): number {
  const [, digits, binary, decimal = '', exponent = POWERS_OF_TEN[decimal] ?? 0] = QUANTITY.exec(text.trim()) ?? [];
  // Read as one literal, 700m is exactly the number 0.7; a product with 0.001 is not.
  const value = Number(`${digits}e${exponent}`) * (binary === undefined ? 1 : 1024 ** ('KMGTPE'.indexOf(binary) + 1));
  if (Number.isFinite(value)) return value;
  throw new KubetideError('InvalidInput', `${JSON.stringify(text)} is not a quantity such as 10, 500m or 1Gi`);
}
