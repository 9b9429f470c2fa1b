import { expect, test } from 'vitest';
import { buildProgram } from '../../../src/cli/program.ts';

async function parse(...args: string[]) {
  const command = (await buildProgram(['waker'])).commands.find((one) => one.name() === 'waker');
  command
    .configureOutput({ writeErr: () => {} })
    .exitOverride()
    .action(() => {});
  return command.parse(args, { from: 'user' }).opts();
}

test('an address is taken in one spelling', async () => {
  const { address, maxWait } = await parse('--address', '192.0.2.1, 2001:DB8:0::1', '--max-wait', '2m');
  expect([address, maxWait]).toEqual([['192.0.2.1', '2001:db8::1'], 120_000]);
});

test.for([
  ['--address', 'waker.local', 'must be an IP address'],
  ['--address', '127.0.0.1', 'kubetide dev --waker'],
  ['--address', '0.0.0.0', 'cannot list 0.0.0.0'],
  ['--address', '0:0::1', 'cannot list ::1'],
  ['--address', '192.0.2.1,192.0.2.2', 'at most one IPv4'],
  ['--ports', '2000-1000', 'a range of ports'],
  ['--max-held', '0', 'more than 0'],
  ['--max-wait', '30', 'not a duration'],
  ['--http-port', '70000', 'from 1 to 65535'],
])('%s %s is refused', async ([flag, value, message]) => {
  await expect(parse('--address', '192.0.2.1', flag, value)).rejects.toThrow(new RegExp(`${flag}.*${message}`));
});
