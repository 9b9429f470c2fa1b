// A payload codec that encrypts with AES-256-GCM. PAYLOAD_KEY is 32 bytes in base64: openssl rand -base64 32
import { createCipheriv, createDecipheriv, createSecretKey, randomBytes } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';

const ENCODING = Buffer.from('binary/encrypted');

const key = createSecretKey(process.env.PAYLOAD_KEY ?? '', 'base64');
if (key.symmetricKeySize !== 32) throw new Error('PAYLOAD_KEY must be 32 bytes in base64');

/** @typedef {import('@temporalio/common').Payload} Payload */

/** @param {Payload} payload */
function encrypt({ metadata, data }) {
  const iv = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, iv);
  const sealed = Buffer.concat([cipher.update(serialize({ metadata, data })), cipher.final()]);
  return { metadata: { encoding: ENCODING }, data: Buffer.concat([iv, cipher.getAuthTag(), sealed]) };
}

/** @param {Payload} payload */
function decrypt(payload) {
  // What was stored before the codec was turned on must still be read.
  if (!ENCODING.equals(payload.metadata?.encoding ?? Buffer.alloc(0))) return payload;
  const data = payload.data ?? Buffer.alloc(0);
  const decipher = createDecipheriv('aes-256-gcm', key, data.subarray(0, 12)).setAuthTag(data.subarray(12, 28));
  return deserialize(Buffer.concat([decipher.update(data.subarray(28)), decipher.final()]));
}

/** @type {import('@temporalio/common').PayloadCodec} */
export default {
  encode: async (payloads) => payloads.map(encrypt),
  decode: async (payloads) => payloads.map(decrypt),
};
