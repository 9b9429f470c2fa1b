import type { V1Status } from '@kubernetes/client-node';
import * as z from 'zod';
import { KubetideError, type FailureType } from '../../domain/errors.ts';
import { redact } from '../../domain/redact.ts';
import { truncate } from '../../domain/text.ts';
import { schemaOf } from '../../domain/wire.ts';

const statusSchema = schemaOf<V1Status>()(
  z.object({
    message: z.string().optional(),
    reason: z.string().optional(),
    details: z.object({ causes: z.array(z.unknown()).optional() }).optional(),
  }),
);

const FINAL: Readonly<Record<number, FailureType>> = {
  400: 'InvalidInput',
  403: 'Forbidden',
  404: 'NotFound',
  405: 'InvalidInput',
  413: 'LimitExceeded',
  415: 'InvalidInput',
  422: 'InvalidInput',
};

/** How the API server words a denial by a webhook, and by a validating or mutating admission policy. */
const ADMISSION_DENIAL = /admission webhook|[pP]olicy '[^']*'( with binding '[^']*')? denied request/;

/** An answer of the API server that is not a success, sorted into a failure type. */
export class ApiError extends KubetideError {
  /** A denial at admission is always 403, whichever status its author chose: a policy's default is 422. */
  readonly status: number;
  /** `Status.reason`: a word such as `AlreadyExists`, or the free text of an older webhook. */
  readonly reason: string;
  /** A JSON Patch whose `test` failed is a 422 that names no field. */
  readonly failedGuard: boolean;

  constructor(context: string, answered: number, body: string) {
    const { message, reason = '', details } = statusSchema.safeParse(parseJson(body)).data ?? {};
    const text = truncate(message || reason || `HTTP ${answered}`, 600);
    // A webhook that is overloaded, broken or in a conflict has not decided anything.
    const isDenial = answered < 500 && answered !== 409 && answered !== 429 && ADMISSION_DENIAL.test(message ?? '');
    const status = isDenial ? 403 : answered;
    const type = status === 409 ? 'Conflict' : (FINAL[status] ?? 'Unavailable');
    super(type, type === 'Unavailable' ? `cluster ${context} answered ${status}: ${redact(text, 600)}` : text, {
      retryable: type === 'Unavailable' || type === 'Conflict',
    });
    this.status = status;
    this.reason = reason;
    this.failedGuard = status === 422 && !details?.causes?.length;
  }
}

/** No answer came, so a write may or may not have happened. */
export class Unreachable extends KubetideError {
  constructor(context: string, cause: string) {
    super('Unavailable', `cluster ${context} is unreachable: ${cause}`);
  }
}

export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
