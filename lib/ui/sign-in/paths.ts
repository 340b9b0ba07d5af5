export const INBOX_PATH = '/inbox';
export const SIGN_IN_PATH = '/inbox/sign-in';
export const SIGN_OUT_PATH = '/inbox/sign-out';

/** Followed by a mailed link's token. */
export const LINK_PATH = '/inbox/sign-in/link/';

export const OIDC_START_PATH = '/inbox/sign-in/start';

/** Registered with the provider, so it can never change. */
export const OIDC_CALLBACK_PATH = '/inbox/callback';

/** A form repeats the session's CSRF token in this field, and a script in this header. */
export const CSRF_FIELD = 'csrf';
export const CSRF_HEADER = 'x-countersign-csrf';
