// NODE_OPTIONS=--import=THIS_FILE leads a process to 127.0.2.N wherever it listens on or connects to 192.0.2.N, since
// an EndpointSlice cannot list loopback.
import { Server, Socket } from 'node:net';

for (const [prototype, method] of [
  [Server.prototype, 'listen'],
  [Socket.prototype, 'connect'],
]) {
  const original = prototype[method];
  prototype[method] = function (...args) {
    // Node hands `connect` its arguments in a list.
    const [options] = args.flat();
    if (options?.host) options.host = options.host.replace(/^192\.0\.2\./, '127.0.2.');
    return original.apply(this, args);
  };
}
