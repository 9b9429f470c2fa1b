import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A manifest with one target. Each window gets a name, and a floor unless it asks for something. */
export function manifestWith(windows, spec = {}) {
  const asks = (window) => ['atLeast', 'atMost', 'min', 'max', 'awake'].some((key) => key in window);
  return {
    apiVersion: 'kubetide.dev/v1',
    kind: 'ScalingPolicy',
    metadata: { name: 'shop' },
    spec: {
      timeZone: 'UTC',
      targets: [{ namespace: 'shop' }],
      windows: windows.map((window, index) => ({ name: `w${index}`, ...(!asks(window) && { atLeast: 2 }), ...window })),
      ...spec,
    },
  };
}

/** A folder that holds `files` until the test ends. */
export function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), 'kubetide-files-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
