import { expect, test } from 'vitest';
import { ApiError } from '../../../src/kube/client/errors.ts';

test('a webhook that does not answer is named without its address, since failures go into histories', () => {
  const message = 'failed calling webhook "guard.example.com": Post "https://guard.internal:8443/check?key=1": EOF';
  expect(new ApiError('dev', 500, JSON.stringify({ message }))).toMatchObject({
    type: 'Unavailable',
    message: 'cluster dev answered 500: failed calling webhook "guard.example.com": Post "(address)": EOF',
  });
});
