import { faultOf } from '../../domain/agents/ids.ts';
import { readList } from '../../domain/agents/kudo.ts';
import { KubetideError } from '../../domain/errors.ts';
import { nameOfFile, readText } from '../../adapters/files/text-file.ts';

/** The ids in files, each of which holds one a line, or a JSON or YAML list. */
export async function readIds(paths: readonly string[]): Promise<string[]> {
  const lists = await Promise.all(paths.map(async (path) => idsOf(await readText(path), nameOfFile(path))));
  return lists.flat();
}

function idsOf(text: string, file: string): string[] {
  const lines = text.split('\n').map((line) => line.trim());
  const isContent = (line: string): boolean => line !== '' && !line.startsWith('#');
  const first = lines.find(isContent);
  // The output of a command that failed must not scale an agent to zero.
  if (first === undefined) throw invalid(`${file}: holds no ids. The empty set is written []`);

  const check = (id: string, place: string): string => {
    const fault = faultOf(id);
    if (fault !== undefined) throw invalid(`${file}:${place}: an id ${fault}`);
    return id;
  };

  const isData = /^([[{"]|-\s|---$|\w+:(\s|$)|null$)/.test(first);
  if (!isData) return lines.flatMap((line, index) => (isContent(line) ? [check(line, `${index + 1}`)] : []));
  // `jq` prints null for a key that is missing.
  const ids = first === 'null' ? undefined : readList(text);
  if (ids === undefined) throw invalid(`${file}: starts like JSON or YAML, but is not one list of ids`);
  return ids.map((id, index) => check(id, ` item ${index + 1}`));
}

function invalid(message: string): KubetideError {
  return new KubetideError('InvalidInput', message);
}
