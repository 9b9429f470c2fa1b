// The worker's channels. Addresses and keys are secrets, so no error quotes a file's content.
import { readFileSync, statSync } from 'node:fs';
import { LineCounter, parseAllDocuments } from 'yaml';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import { channelNameSchema, channelSchema, type Channel } from '../../domain/notifications/schema.ts';
import type { Settings } from '../../domain/settings.ts';
import { InvalidFields, validate } from '../../domain/validate.ts';
import { codeOf } from '../../kube/client/http.ts';
import { decodeText } from '../files/decode.ts';

export type ChannelSettings = Pick<Settings, 'notifyUrl' | 'notifyFormat' | 'notifyKeyFile' | 'notifyChannels'>;

const MOST_KIBIBYTES = 256;

export function hasChannels({ notifyUrl, notifyChannels }: ChannelSettings): boolean {
  return (notifyUrl ?? notifyChannels) !== undefined;
}

/** The channel of `--notify-url`. Like the named ones it is read at each use, so a Secret may change. */
export function defaultChannel({
  notifyUrl: url,
  notifyFormat: format,
  notifyKeyFile,
}: ChannelSettings): Channel | undefined {
  if (url === undefined) return undefined;
  const key = notifyKeyFile === undefined ? undefined : readSetting('--notify-key-file', notifyKeyFile);
  const { data } = channelSchema.safeParse({ url, format, key });
  if (data !== undefined) return data;
  throw invalid(
    '--notify-key-file',
    key === undefined ? 'is required, since CloudEvents are signed' : 'must hold a key of 16 to 1024 characters',
  );
}

export function namedChannels({ notifyChannels: path }: ChannelSettings): Map<string, Channel> {
  const flag = '--notify-channels';
  const channels = new Map<string, Channel>();
  if (path === undefined) return channels;
  const lineCounter = new LineCounter();
  const options = { lineCounter, merge: true, prettyErrors: false, logLevel: 'silent' } as const;
  for (const document of parseAllDocuments(readSetting(flag, path), options)) {
    const [error] = document.errors;
    if (error) throw invalid(flag, `line ${lineCounter.linePos(error.pos[0]).line} is not valid YAML (${error.code})`);
    const value = valueOf(() => document.toJS() ?? {});
    if (!(value instanceof Object) || Array.isArray(value)) throw invalid(flag, 'must map each name to its channel');
    for (const [index, [typed, entry]] of Object.entries(value).entries()) {
      const name = channelNameSchema.safeParse(typed).data;
      if (name === undefined) throw invalid(flag, `the name of entry ${index + 1} must be letters, digits and "-"`);
      if (channels.has(name)) throw invalid(flag, `two channels are named ${name}`);
      channels.set(name, channelOf(name, entry));
    }
  }
  return channels;
}

/** For a worker that starts: throws if a file is bad. */
export function checkChannels(settings: ChannelSettings): void {
  defaultChannel(settings);
  namedChannels(settings);
}

/** Refuses a policy that names a channel which the worker lacks. A file that is broken for now refuses nothing. */
export function checkChannelName(settings: ChannelSettings, name: string | undefined): void {
  try {
    if (name === undefined || namedChannels(settings).has(name)) return;
  } catch (error) {
    if (error instanceof KubetideError) return;
    throw error;
  }
  throw new KubetideError('InvalidInput', `spec.notify: the worker has no channel named ${name} (--notify-channels)`);
}

function valueOf(read: () => unknown): unknown {
  try {
    return read();
  } catch {
    throw invalid('--notify-channels', 'has an alias that is unknown, or too many');
  }
}

function channelOf(name: string, entry: unknown): Channel {
  try {
    return validate(channelSchema, typeof entry === 'string' ? { url: entry } : entry);
  } catch (error) {
    if (!(error instanceof InvalidFields)) throw error;
    const { path: [field] = [], message = '' } = error.problems[0] ?? {};
    // A slip of the pen can make a secret a key of the mapping, or a number.
    const shown = typeof field === 'string' && /^[a-z]{1,12}$/i.test(field) ? `.${field}` : '';
    throw invalid('--notify-channels', `${name}${shown}: ${message.replace(/, not .*/, '')}`);
  }
}

function readSetting(flag: string, path: string): string {
  try {
    if (statSync(path).size > MOST_KIBIBYTES * 1024) throw new Error(`is larger than ${MOST_KIBIBYTES} KiB`);
    return decodeText(readFileSync(path));
  } catch (error) {
    const code = codeOf(error);
    throw invalid(flag, code === undefined ? messageOf(error) : `the file cannot be read (${code})`);
  }
}

/** Someone may mend the file while a notice is still being tried. */
function invalid(flag: string, cause: string): KubetideError {
  return new KubetideError('InvalidInput', `${flag}: ${cause}`, { retryable: true });
}
