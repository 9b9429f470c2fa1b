import { generate } from 'selfsigned';

async function issue(name: string, extensions: object[], ca?: { cert: string; key: string }) {
  const options = {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - 3_600_000),
    extensions,
    ca,
  };
  const issued = await generate([{ name: 'commonName', value: name }], options);
  return { cert: issued.cert, key: issued.private };
}

/** A root, an intermediate authority under it, and that one's certificate for a server on loopback. */
export async function createChain() {
  const authority = [
    { name: 'basicConstraints', cA: true, critical: true },
    { name: 'keyUsage', keyCertSign: true, digitalSignature: true, critical: true },
  ];
  const root = await issue('root', authority);
  const intermediate = await issue('intermediate', authority, root);
  const altNames = [
    { type: 2, value: 'localhost' },
    { type: 7, ip: '127.0.0.1' },
  ];
  const { cert, key } = await issue('server', [{ name: 'subjectAltName', altNames }], intermediate);
  return { root: root.cert, intermediate: intermediate.cert, server: { cert: `${cert}\n${intermediate.cert}`, key } };
}
