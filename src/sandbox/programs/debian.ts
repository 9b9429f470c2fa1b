import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { CATALOG } from './catalog.ts';
import type { Source } from './source.ts';
import { isExecutable, onPath, runTool } from './tools.ts';

/** The system's Debian packages, unpacked rather than installed: that needs no root and starts no service. */
export const fromDebian: Source = async (names, { folder, report, keep }) => {
  const wanted = names.filter((name) => CATALOG[name].debian !== undefined);
  if (wanted.length === 0 || onPath('apt-get').length === 0) return;

  report(`Unpacking ${wanted.join(', ')} from the system's packages`);
  mkdirSync(join(folder, 'lists', 'partial'), { recursive: true });
  const ownState = ['-o', `Dir::State::Lists=${join(folder, 'lists')}`, '-o', `Dir::Cache=${folder}`];
  const apt = (tool: string, ...args: string[]): Promise<string> =>
    runTool(tool, [...ownState, ...args], { cwd: folder });
  await apt('apt-get', 'update');

  for (const name of wanted) {
    const candidates = CATALOG[name].debian ?? [];
    const listed = (await apt('apt-cache', 'search', '--names-only', `^(${candidates.join('|')})$`)).split('\n');
    const chosen = candidates.find((candidate) => listed.some((line) => line.startsWith(`${candidate} `)));
    if (chosen === undefined) continue;
    await apt('apt-get', 'download', chosen);
    for (const archive of readdirSync(folder).filter((file) => file.startsWith(`${chosen}_`))) {
      await runTool('dpkg-deb', ['--extract', archive, 'root'], { cwd: folder });
    }
    const path = join(folder, 'root', 'usr', 'bin', name);
    if (isExecutable(path)) keep(name, path);
  }
};
