/**
 * The SDK waits for ever by default, so a connection that went dead while the function was frozen would use up the
 * whole invocation. With these the request fails and the SDK sends it again.
 */
export const CLIENT_TIMEOUTS = { requestHandler: { connectionTimeout: 5_000, socketTimeout: 20_000 } } as const;
