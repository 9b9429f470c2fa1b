import { isIP } from 'node:net';
import type { Command } from '@commander-js/extra-typings';
import { KubetideError } from '../../domain/errors.ts';
import { namespaceSchema, objectNameSchema } from '../../domain/names.ts';
import { validate } from '../../domain/validate.ts';
import { ownNamespace } from '../../kube/client/kubeconfig.ts';
import type { CertificateSource } from '../../servers/metrics-api/certificate.ts';
import type { ServiceRef } from '../../servers/metrics-api/registration.ts';
import { JSON_LOG } from '../support/json-log.ts';
import { examples, parsedBy, wholeNumber } from '../support/options.ts';
import { stopSignal } from '../support/signals.ts';
import { addValueOptions, valueOptionsOf } from './options.ts';

const DEFAULT_SERVICE = 'kubetide-metrics';
const HTTPS_PORT = 443;

export function defineServe(command: Command): void {
  const objectName = parsedBy((text) => validate(objectNameSchema, text));
  command
    .option('--context <name>', "a context of your kubeconfig (default: the current one, or the pod's own cluster)")
    .option('--address <ip>', 'where to listen (default: every address in a pod, else 127.0.0.1)', parsedBy(parseIp))
    .option('--port <number>', 'the port for the API and for /livez and /readyz', parsedBy(parsePort), 6443)
    .optionsGroup('Registration:')
    .option(
      '--service <[namespace/]name>',
      `the Service that leads here (default: ${DEFAULT_SERVICE})`,
      parsedBy(parseService),
    )
    .option(
      '--service-port <number>',
      `its port (default: ${HTTPS_PORT}, or --port with --external-name)`,
      parsedBy(parsePort),
    )
    .option('--external-name <host>', 'create the Service, pointing at this host outside the cluster', objectName)
    .option('--take-over', 'replace the APIServices of another metrics adapter')
    .option('--unregister-on-exit', 'delete the APIServices on stopping; only for a single replica')
    .option('--no-register', 'leave the APIServices to someone else')
    .optionsGroup('Certificate:')
    .option('--tls-cert-file <path>', 'the serving certificate, in PEM (default: one that kubetide issues)')
    .option('--tls-key-file <path>', 'its private key')
    .option('--tls-ca-file <path>', 'its issuer, for the APIServices (default: the certificate itself)')
    .option('--tls-secret <name>', 'where replicas share the issued certificate (default: SERVICE-tls)', objectName)
    .addHelpText(
      'after',
      examples(
        'kubetide schedules serve --service kubetide/kubetide-metrics',
        'kubetide schedules serve --no-register --tls-cert-file tls.crt --tls-key-file tls.key',
        'kubetide schedules serve --external-name localhost --unregister-on-exit',
      ),
    )
    .action(async (flags) => {
      const { port, externalName, takeOver = false, unregisterOnExit = false } = flags;
      if (!flags.register && (takeOver || unregisterOnExit || externalName !== undefined)) {
        throw invalid('--take-over, --unregister-on-exit and --external-name cannot go with --no-register');
      }
      const service = flags.service ?? parseService(DEFAULT_SERVICE);
      const servicePort = flags.servicePort ?? (externalName === undefined ? HTTPS_PORT : port);
      const settings = {
        address: flags.address ?? (ownNamespace() === undefined ? '127.0.0.1' : undefined),
        port,
        certificate: certificateSource(flags, service),
        registration: flags.register
          ? { service, port: servicePort, externalName, takeOver, unregisterOnExit }
          : undefined,
        options: valueOptionsOf(command),
      };
      const signal = stopSignal();
      const { serveMetrics } = await import('../../servers/metrics-api/serve.ts');
      const { withOwnCluster } = await import('../support/own-clusters.ts');
      await withOwnCluster(flags.context, (cluster) => serveMetrics(cluster, settings, JSON_LOG, signal), JSON_LOG);
    });
  addValueOptions(command);
}

function certificateSource(
  flags: { tlsCertFile?: string; tlsKeyFile?: string; tlsCaFile?: string; tlsSecret?: string },
  service: ServiceRef,
): CertificateSource {
  const { tlsCertFile: certFile, tlsKeyFile: keyFile, tlsCaFile: caFile, tlsSecret } = flags;
  if ((certFile ?? keyFile ?? caFile) === undefined) return { service, secret: tlsSecret ?? `${service.name}-tls` };
  if (tlsSecret !== undefined) throw invalid('--tls-secret cannot go with certificate files');
  if (certFile === undefined || keyFile === undefined) throw invalid('give both --tls-cert-file and --tls-key-file');
  return { certFile, keyFile, caFile };
}

function parseService(text: string): ServiceRef {
  const slash = text.indexOf('/');
  const namespace = slash < 0 ? (ownNamespace() ?? 'default') : validate(namespaceSchema, text.slice(0, slash));
  return { namespace, name: validate(objectNameSchema, text.slice(slash + 1)) };
}

function parsePort(text: string): number {
  const port = wholeNumber(text);
  if (port < 1 || port > 65_535) throw invalid('It must be from 1 to 65535.');
  return port;
}

function parseIp(text: string): string {
  if (isIP(text) === 0) throw invalid('It must be an IP address, such as 0.0.0.0.');
  return text;
}

function invalid(message: string): KubetideError {
  return new KubetideError('InvalidInput', message);
}
