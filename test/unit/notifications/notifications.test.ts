import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { checkChannels, namedChannels } from '../../../src/adapters/webhooks/channels.ts';
import { signatureHeaders } from '../../../src/adapters/webhooks/send.ts';
import { slackMessageOf } from '../../../src/domain/notifications/formats.ts';
import { deliveriesOf } from '../../../src/domain/notifications/notice.ts';
import { policyByline } from '../../../src/domain/notifications/owners.ts';
import { contentOf, problemsOfPass, stillTold, untold } from '../../../src/domain/notifications/problems.ts';
import { dispatchSchema } from '../../../src/domain/notifications/schema.ts';

const objectIn = (namespace: string) => ({ namespace, kind: 'Deployment', name: 'web', message: 'is late' });
const NOTICE = { type: 'not-ready', owner: 'policy/p', summary: 's', objects: ['a', 'b'].map(objectIn), command: 'c' };

describe('who hears what', () => {
  test.each([
    [undefined, {}, { default: ['a', 'b'] }],
    [undefined, { a: 'team' }, { team: ['a'], default: ['b'] }],
    ['ops', { a: 'team' }, { ops: ['a', 'b'], team: ['a'] }],
    ['ops', { a: 'ops' }, { ops: ['a', 'b'] }],
  ])("the policy's channel %s, the namespaces' %j", (channel, ofNamespaces, expected) => {
    const deliveries = deliveriesOf({ notice: NOTICE, channel }, new Map(Object.entries(ofNamespaces)));
    const heard = deliveries.map((one) => [
      one.channel ?? 'default',
      one.notice.objects.map(({ namespace }) => namespace),
    ]);
    expect(Object.fromEntries(heard)).toEqual(expected);
  });

  test("a namespace's channel is not told how many objects others have", () => {
    const deliveries = deliveriesOf(
      { notice: { ...NOTICE, omitted: 7 } },
      new Map([
        ['a', 'team'],
        ['b', 'team'],
      ]),
    );
    expect(deliveries.map(({ channel, notice }) => [channel, notice.omitted])).toEqual([
      ['team', undefined],
      [undefined, 7],
    ]);
  });
});

describe('a problem', () => {
  const target = (name: string, outcome: string, more = {}) => ({
    namespace: 'shop',
    kind: 'Deployment',
    name,
    outcome,
    ...more,
  });
  const failed = (message: string) => target('web', 'failed', { error: { type: 'Forbidden', message } });
  const contested = target('api', 'contested', { note: 'argocd keeps undoing it' });

  test('is news again only once it has been away for an hour', () => {
    const told = problemsOfPass([failed('denied at 08:00')]).map(({ key }) => [key, null]);
    const again = problemsOfPass([failed('denied at 08:01')]);
    const newsAt = (minutes: number) => untold(stillTold(stillTold(told, [], 0), again, minutes * 60_000), again);
    expect(untold(stillTold(told, again, 1e12), again)).toEqual([]);
    expect([newsAt(59), newsAt(60)]).toEqual([[], again]);
  });

  test.each([
    [[contested, target('ok', 'changed')], 'contested', ['api']],
    [[contested, failed('denied')], 'change-failed', ['api', 'web']],
  ])('shares one notice with the others of its pass', (targets, type, names) => {
    expect(contentOf(problemsOfPass(targets))).toMatchObject({ type, objects: names.map((name) => ({ name })) });
  });

  test('among thousands, with long messages, still makes a notice that is accepted and that Slack takes', () => {
    const notice = {
      ...NOTICE,
      ...contentOf(problemsOfPass(Array.from({ length: 3000 }, () => failed('&'.repeat(5000))))),
    };
    expect(dispatchSchema.parse({ notice }).notice.omitted).toBe(2800);
    const { blocks } = slackMessageOf(notice, {});
    expect(blocks.map(({ text }) => text.text)).toContain('and 2990 more');
    expect(Math.max(...blocks.map(({ text }) => text.text.length))).toBeLessThanOrEqual(3000);
  });
});

test.each([
  '<!channel>',
  '<@U123> @here',
  '<https://evil.example|click>',
  '[click](https://evil.example)',
  '` *bold* `',
  'a\n# b',
])('the reason %j arrives as text', (reason) => {
  const { text, blocks } = slackMessageOf({ ...NOTICE, reason }, {});
  expect(JSON.stringify({ text, blocks })).not.toMatch(/[<>]/);
  expect(blocks.map((block) => block.text.type)).not.toContain('mrkdwn');
  for (const line of text.split('\n')) expect(line).toMatch(/^`[^`]+`$/);
});

test('a command can be pasted into a shell, whatever the id', () => {
  expect(policyByline("policy/a; rm 'b'", {}).command).toBe(String.raw`kubetide status 'a; rm '\''b'\'''`);
  expect(policyByline('policy/shop/rush@prod', {}).command).toBe(
    'kubectl describe namespacedscalingpolicy.kubetide.dev/rush -n shop',
  );
});

test("the signature is that of Standard Webhooks' own example", () => {
  const headers = signatureHeaders(
    ['whsec', 'MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw'].join('_'),
    'msg_p5jXN8AQM9LWM0D4loKWxJek',
    1614265330,
    '{"test": 2432232314}',
  );
  expect(headers['webhook-signature']).toBe('v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=');
});

describe('the file of channels', () => {
  const folder = mkdtempSync(join(tmpdir(), 'kubetide-channels-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const read = (content: string | Buffer) => {
    writeFileSync(join(folder, 'channels'), content);
    return Object.fromEntries(namedChannels({ notifyChannels: join(folder, 'channels') }));
  };
  const URL = 'https://hooks.example.com/SECRET';
  const CLEAN = `shop: ${URL}\naudit:\n  url: ${URL}\n  format: cloudevents\n  key: SECRET-SECRET-SECRET\n`;

  test.each([
    ['a BOM and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
    ['letter case', CLEAN.replace('shop', 'Shop').replace('cloudevents', 'CloudEvents')],
    ['several documents', `---\n${CLEAN.replace('audit', '---\n---\naudit')}`],
  ])('reads the same with %s', (_, content) => {
    expect(read(content)).toEqual({
      shop: { url: URL, format: 'slack' },
      audit: { url: URL, format: 'cloudevents', key: 'SECRET-SECRET-SECRET' },
    });
  });

  test.each([
    [`shop: "${URL}`, 'line 1 is not valid YAML'],
    [`- ${URL}`, 'must map each name to its channel'],
    [`${URL}: shop`, 'the name of entry 1 must be'],
    ['shop: hooks.example.com/SECRET', 'shop.url: must be an http or https URL'],
    [`shop: { url: "${URL}", format: cloudevents }`, 'shop.key: is required, since CloudEvents are signed'],
    [`shop: { url: "${URL}", formt: slack }`, 'shop.formt: unknown key'],
    [`shop: { url: "${URL}", SECRET-SECRET-SECRET }`, 'shop: unknown key'],
    [`shop: ${URL}\nShop: ${URL}`, 'two channels are named shop'],
    ['shop: *SECRET', 'alias'],
    [`#${' '.repeat(300_000)}`, 'is larger than 256 KiB'],
  ])('is refused with its cause, and none of its secrets: %#', (content, message) => {
    expect(() => read(content)).toThrow(message);
    expect(() => read(content)).not.toThrow('SECRET');
  });

  test('CloudEvents need a key', () => {
    expect(() => checkChannels({ notifyUrl: URL, notifyFormat: 'cloudevents' })).toThrow(
      '--notify-key-file: is required',
    );
  });
});
