import { expect, test } from 'vitest';
import { ApiError } from '../../../src/kube/client/errors.ts';

test('a webhook that does not answer is named without its address, since failures go into histories', () => {
  const message = 'failed calling webhook "guard.example.com": Post "https://guard.internal:8443/check?key=1": EOF';
  expect(new ApiError('dev', 500, JSON.stringify({ message }))).toMatchObject({
    type: 'Unavailable',
    message: 'cluster dev answered 500: failed calling webhook "guard.example.com": Post "(address)": EOF',
  });
});

const policy = `deployments.apps "web" is forbidden: ValidatingAdmissionPolicy 'freeze' with binding 'all' denied request: no`;
const webhook = 'admission webhook "guard.example.com" denied the request: no';

test.each([
  ...[401, 403, 413, 422].map((code) => [code, policy] as const),
  ...[400, 403, 404, 422].map((code) => [code, webhook] as const),
])('a denial at admission with status %i is forbidden, and is no stale write or missing object', (code, message) => {
  expect(new ApiError('dev', code, JSON.stringify({ message }))).toMatchObject({
    type: 'Forbidden',
    status: 403,
    failedGuard: false,
    retryable: false,
    message,
  });
});

test.each([409, 429, 500])('a webhook that answers %i is asked again', (status) => {
  expect(new ApiError('dev', status, JSON.stringify({ message: webhook }))).toMatchObject({ status, retryable: true });
});
