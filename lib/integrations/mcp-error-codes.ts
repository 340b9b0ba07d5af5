export const CONNECTION_CLOSED = -32000;
const REQUEST_TIMEOUT = -32001;

/** JSON-RPC errors that say only that no answer came, whether from our transports or from a relay on the way. */
export const NO_ANSWER_CODES: readonly number[] = [CONNECTION_CLOSED, REQUEST_TIMEOUT];
