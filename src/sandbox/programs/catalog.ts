/** A file that a maker publishes. */
export interface Release {
  url: string;
  /** The maker's SHA-256 of the file: alone, or in a list as `sha256sum` prints it. */
  checksumsUrl: string;
  /** Where the program is inside a `.tar.gz`. Without it, the file is the program. */
  member?: string;
}

/** A platform under Go's names, and the program's file name there. */
interface Build {
  os: string;
  arch: string;
  file: string;
}

interface Program {
  version: string;
  /** An older copy on PATH is passed over. */
  oldest: string;
  versionArgs: string[];
  /** Its package on conda-forge. */
  conda?: string;
  /** The Debian packages that may hold it, for a program that conda-forge lacks. */
  debian?: string[];
  linuxOnly?: boolean;
  release: (build: Build, version: string) => Release;
}

const KUBERNETES = {
  version: '1.34.3',
  oldest: '1.33',
  release: ({ os, arch, file }: Build, version: string): Release => {
    const url = `https://dl.k8s.io/release/v${version}/bin/${os}/${arch}/${file}`;
    return { url, checksumsUrl: `${url}.sha256` };
  },
};

const KUBERNETES_SERVER = { ...KUBERNETES, versionArgs: ['--version'], conda: 'kubernetes-server', linuxOnly: true };

const PROMETHEUS = {
  version: '2.34.0',
  oldest: '2.34',
  versionArgs: ['--version'],
  release: ({ os, arch, file }: Build, version: string): Release => {
    const root = `https://github.com/prometheus/prometheus/releases/download/v${version}`;
    const name = `prometheus-${version}.${os}-${arch}`;
    return { url: `${root}/${name}.tar.gz`, checksumsUrl: `${root}/sha256sums.txt`, member: `${name}/${file}` };
  },
};

const PROGRAMS = {
  etcd: {
    version: '3.4.16',
    oldest: '3.4.16',
    versionArgs: ['--version'],
    conda: 'etcd',
    linuxOnly: true,
    release: ({ os, arch, file }, version) => {
      const root = `https://github.com/etcd-io/etcd/releases/download/v${version}`;
      const name = `etcd-v${version}-${os}-${arch}`;
      return { url: `${root}/${name}.tar.gz`, checksumsUrl: `${root}/SHA256SUMS`, member: `${name}/${file}` };
    },
  },
  'kube-apiserver': KUBERNETES_SERVER,
  'kube-controller-manager': KUBERNETES_SERVER,
  'kube-proxy': { ...KUBERNETES_SERVER, conda: 'kubernetes-node' },
  kubectl: { ...KUBERNETES, versionArgs: ['version', '--client'], conda: 'kubernetes-client' },
  temporal: {
    version: '1.7.0',
    oldest: '1.7',
    versionArgs: ['--version'],
    conda: 'temporalio-cli',
    release: ({ os, arch, file }, version) => {
      const root = `https://github.com/temporalio/cli/releases/download/v${version}`;
      const url = `${root}/temporal_cli_${version}_${os}_${arch}.tar.gz`;
      return { url, checksumsUrl: `${root}/checksums.txt`, member: file };
    },
  },
  helm: {
    version: '4.2.0',
    oldest: '4.0',
    versionArgs: ['version', '--short'],
    conda: 'kubernetes-helm',
    release: ({ os, arch, file }, version) => {
      const url = `https://get.helm.sh/helm-v${version}-${os}-${arch}.tar.gz`;
      return { url, checksumsUrl: `${url}.sha256sum`, member: `${os}-${arch}/${file}` };
    },
  },
  traefik: {
    version: '3.7.1',
    oldest: '3.5',
    versionArgs: ['version'],
    conda: 'traefik',
    release: ({ os, arch, file }, version) => {
      const root = `https://github.com/traefik/traefik/releases/download/v${version}/traefik_v${version}`;
      return { url: `${root}_${os}_${arch}.tar.gz`, checksumsUrl: `${root}_checksums.txt`, member: file };
    },
  },
  prometheus: { ...PROMETHEUS, conda: 'prometheus' },
  promtool: { ...PROMETHEUS, debian: ['promtool', 'prometheus'] },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;

export const CATALOG: Record<ProgramName, Program> = PROGRAMS;

export function fileName(program: string): string {
  return process.platform === 'win32' ? `${program}.exe` : program;
}

/** The maker's release of a program for this machine. */
export function releaseOf(name: ProgramName): Release {
  const os = process.platform === 'win32' ? 'windows' : process.platform;
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  return CATALOG[name].release({ os, arch, file: fileName(name) }, CATALOG[name].version);
}
