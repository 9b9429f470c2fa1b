// Runs before each test file, so that neither it nor its children can reach the user's clusters or Temporal.
import { devNull } from 'node:os';
import { join } from 'node:path';

const USER_SETTING = /^(TEMPORAL_|KUBERNETES_|HELM_|KUBETIDE_(?!SANDBOX_)|(HTTPS?|ALL|GRPC)_PROXY$)/i;

for (const name of Object.keys(process.env)) {
  if (USER_SETTING.test(name)) delete process.env[name];
}

// It would colour what child processes print, and beside NO_COLOR makes each of them warn.
delete process.env.FORCE_COLOR;

// Unset, these would fall back to files in the home folder.
process.env.KUBECONFIG = devNull;
process.env.TEMPORAL_CONFIG_FILE = join(import.meta.dirname, 'no-such-file.toml');
