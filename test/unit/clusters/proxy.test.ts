import { expect, test } from 'vitest';
import { proxyFromEnv } from '../../../src/kube/client/proxy.ts';

const PROXY = 'http://proxy.example.com:3128';

test.each([
  ['api.example.com', 'example.com', true],
  ['example.com', 'EXAMPLE.com', true],
  ['example.com', '.example.com', false],
  ['api.example.com', 'other, *.example.com', true],
  ['notexample.com', 'example.com', false],
  ['api.example.com', 'example.com:443', true],
  ['api.example.com:6443', 'example.com:443', false],
  ['api.example.com.', ',', false],
  ['10.96.0.1', '10.96.0.0/12', true],
  ['10.112.0.1', '10.96.0.0/12,0.1,10.0.0.0/99,::/0', false],
  ['[fd00::1]', 'fd00::/8', true],
  ['[fd00::1]:6443', '[fd00:0::1]:6443', true],
  ['localhost', '', true],
  ['[::1]', '', true],
])('%s with NO_PROXY=%s is reached directly: %s', (host, NO_PROXY, isDirect) => {
  expect(proxyFromEnv(new URL(`https://${host}`), { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(isDirect ? undefined : PROXY);
});

test('each scheme has its own variable', () => {
  expect(proxyFromEnv(new URL('http://example.com'), { HTTPS_PROXY: PROXY })).toBeUndefined();
  expect(proxyFromEnv(new URL('http://example.com'), { http_proxy: PROXY })).toBe(PROXY);
});
