import { InterceptingCall, Metadata, status, type Interceptor, type NextCall } from '@grpc/grpc-js';
import { defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from '@temporalio/client';

/** The SDK's retries, made safe: one that is due after `close()` would throw from a timer, and end the process. */
export function retryInterceptors(): Interceptor[] {
  return [makeGrpcRetryInterceptor(defaultGrpcRetryOptions()), cancelOnceClosed];
}

const cancelOnceClosed: Interceptor = (options, nextCall) => {
  try {
    return new InterceptingCall(nextCall(options));
  } catch {
    return new InterceptingCall(CANCELLED_CALL);
  }
};

const ignore = (): void => undefined;

const CANCELLED_CALL: ReturnType<NextCall> = {
  start: (_metadata, listener) =>
    queueMicrotask(() => {
      listener?.onReceiveMessage?.(null);
      listener?.onReceiveStatus?.({
        code: status.CANCELLED,
        details: 'the client is closed',
        metadata: new Metadata(),
      });
    }),
  cancelWithStatus: ignore,
  sendMessage: ignore,
  sendMessageWithContext: ignore,
  startRead: ignore,
  halfClose: ignore,
  getPeer: () => 'unknown',
  getAuthContext: () => null,
};
