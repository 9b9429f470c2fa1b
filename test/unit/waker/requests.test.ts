import { describe, expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../../src/domain/duration.ts';
import { nextCallStep } from '../../../src/domain/waker/call.ts';
import { MAX_HEAD_BYTES } from '../../../src/domain/waker/limits.ts';
import { clientSpeaksFirst } from '../../../src/domain/waker/network.ts';
import { readOpening } from '../../../src/domain/waker/opening.ts';
import { pageReply } from '../../../src/domain/waker/page.ts';
import { probeOf } from '../../../src/domain/waker/probes.ts';
import { formatReply } from '../../../src/domain/waker/replies.ts';
import { asleep, awake } from './objects.ts';

const CHROME = 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0 Safari/537.36';
const BROWSER = [`User-Agent: ${CHROME}`, 'Accept: text/html,*/*'];
const request = (line: string, ...headers: string[]) =>
  readOpening([`${line} HTTP/1.1`, ...headers, '', ''].join('\r\n'));

describe('the first bytes', () => {
  test.for([
    ['', 'unclear'],
    ['PO', 'unclear'],
    ['GET /a', 'unclear'],
    ['GET / HTTP/1.1\r\nHost: a\r\n', 'partial'],
    ['GET / HTTP/1.0\n\n', 'http'],
    ['PROPFIND / HTTP/1.1\r\n\r\n', 'http'],
    ['PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n', 'opaque'],
    ['\u0016\u0003\u0001', 'opaque'],
    ['GET key\r\n', 'opaque'],
    ['\0\0\0\b\u0004', 'opaque'],
  ])('%j are %s', ([text, type]) => expect(readOpening(text).type).toBe(type));

  test('a head is limited, and a body is not', () => {
    const long = 'x'.repeat(MAX_HEAD_BYTES);
    const openings = [
      request('GET /', `Cookie: ${long}`),
      readOpening(`GET /${long}`),
      readOpening(`POST / HTTP/1.1\r\n\r\n${long}`),
    ];
    expect(openings.map(({ type }) => type)).toEqual(['tooLarge', 'tooLarge', 'http']);
  });

  test.for([
    ['GET /', BROWSER, true],
    ['GET /', [...BROWSER, 'SEC-FETCH-MODE:navigate'], true],
    ['GET /', [...BROWSER, 'Sec-Fetch-Mode: cors'], false],
    ['GET /', [...BROWSER, 'Upgrade: websocket'], false],
    ['GET /', [...BROWSER, 'Upgrade-Insecure-Requests: 1'], true],
    ['POST /', BROWSER, false],
    ['GET /', ['Accept: */*', 'User-Agent: curl/8'], false],
    ['GET /', ['Accept: text/html, image/gif, image/jpeg, */*; q=.2', 'User-Agent: Java/17'], false],
  ] as const)('%s with %j gets the page: %s', ([line, headers, isNavigation]) => {
    expect(request(line, ...headers).head.isNavigation).toBe(isNavigation);
  });
});

test.for([
  ['GET /', 'kube-probe/1.34', {}, 'check'],
  ['GET /', 'ELB-HealthChecker/2.0', {}, 'check'],
  ['HEAD /', 'Mozilla/5.0+(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)', {}, 'check'],
  ['GET /stats', 'Prometheus/3.1.0', {}, 'check'],
  ['GET /healthz?verbose', 'curl/8', {}, 'check'],
  ['GET http://web/actuator/health/liveness', 'curl/8', {}, 'check'],
  ['GET /', 'Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)', {}, 'crawler'],
  ['GET /', 'Slackbot-LinkExpanding 1.0', {}, 'crawler'],
  ['GET /robots.txt', 'curl/8', {}, 'crawler'],
  ['GET /', 'Mozilla/5.0 (Linux; Android 9; CUBOT X19) Chrome/90', {}, undefined],
  ['GET /', CHROME, {}, undefined],
  ['GET /healthy-recipes', 'curl/8', {}, undefined],
  ['POST /metrics', 'Prometheus/3.1.0', {}, undefined],
  ['GET /status/db', 'curl/8', { paths: ['/status/*'] }, 'check'],
  ['GET /', 'Our-Monitor/1', { userAgents: ['OUR-monitor'] }, 'check'],
  ['GET /healthz', 'kube-probe/1.34', { defaults: false }, undefined],
] as const)('%s from %s with %j is the probe %s', ([line, agent, rules, probe]) => {
  expect(probeOf(request(line, `User-Agent: ${agent}`).head, rules)).toBe(probe);
});

test("a person's visit to a page named /metrics is no probe", () => {
  expect(probeOf(request('GET /metrics', ...BROWSER).head)).toBeUndefined();
});

test.for([
  [{ name: 'http-api', port: 1 }, true],
  [{ name: '', port: 443 }, true],
  [{ name: 'x', port: 1, appProtocol: 'kubernetes.io/h2c' }, true],
  [{ name: 'http', port: 80, appProtocol: 'tcp' }, false],
  [{ name: 'mysql', port: 3306 }, false],
] as const)('on %j the client speaks first: %s', ([port, isSo]) => expect(clientSpeaksFirst(port)).toBe(isSo));

describe('the next step', () => {
  const [silent, opaque, post] = [readOpening(''), readOpening('\0'), request('POST /')];
  const facts = {
    age: 0,
    hasEnded: false,
    clientSpeaksFirst: false,
    hasPlace: true,
    hasBackend: false,
    maxWait: MINUTE,
  };
  test.for([
    ['silence', silent, {}, 'listen'],
    ['silence that waits for a greeting', silent, { age: 300 }, 'hold'],
    ['silence on an HTTP port', silent, { age: 5 * SECOND, clientSpeaksFirst: true }, 'listen'],
    ['long silence on an HTTP port', silent, { age: 10 * SECOND, clientSpeaksFirst: true }, 'drop'],
    ['a head that never ends', readOpening('GET / HTTP/1.1\r\n'), { age: 10 * SECOND }, 'drop'],
    ['a close without a byte', silent, { hasEnded: true }, 'drop'],
    ['a POST', post, {}, 'hold'],
    ['a POST that was given up', post, { hasEnded: true, hasBackend: true }, 'drop'],
    ['a message, and then a close', opaque, { hasEnded: true }, 'hold'],
    ['a wait that is too long', post, { age: MINUTE }, 'timedOut'],
    ['a caller too many', post, { hasPlace: false }, 'full'],
    ['a silent caller too many', silent, { hasPlace: false, age: 300, clientSpeaksFirst: true }, 'full'],
    ['a browser during a flood', request('GET /', ...BROWSER), { hasPlace: false }, 'page'],
    ['a probe once a pod is Ready', request('GET /healthz'), { probe: 'check', hasBackend: true }, 'forward'],
  ] as const)('for %s', ([, opening, more, step]) => expect(nextCallStep({ ...facts, opening, ...more })).toBe(step));
});

describe('the page', () => {
  const workloads = [awake({ name: 'db' }), awake({ name: 'api', ready: 1, wanted: 3 }), asleep({ waitsUntil: 1 })];
  const facts = { namespace: 'shop', service: 'web', workloads, elapsed: 10 * SECOND };

  test('says what is waking and how far it is, is small, and loads nothing', () => {
    const reply = formatReply(pageReply(facts));
    expect(reply).toMatch(
      /^HTTP\/1.1 503 .*Retry-After: 2\r\n.*db<td>✓ ready.*1 of 3 ready.*web<td>waiting for its turn/s,
    );
    const [head, body] = reply.split('\r\n\r\n');
    expect(head).toContain(`Content-Length: ${Buffer.byteLength(body)}\r\n`);
    expect(body.length).toBeLessThan(2000);
    expect(body).not.toMatch(/<script|src=|url\(|https?:/);
  });

  test.for([
    [{}, 'a minute or two'],
    [{ expected: 42 * SECOND }, 'in about 30 seconds'],
    [{ expected: 3 * MINUTE }, 'in about 3 minutes'],
    [{ expected: 20 * SECOND, elapsed: MINUTE }, 'longer than the usual 20 seconds'],
    [{ failure: 'timedOut' }, 'Could not wake shop'],
    [{ workloads: [awake({ name: '<img>' })] }, '<th>&#60;img&#62;'],
    [{ workloads: Array.from({ length: 100 }, () => asleep()) }, 'and 88 more'],
  ] as const)('case %#', ([more, text]) => expect(pageReply({ ...facts, ...more }).body).toContain(text));
});
