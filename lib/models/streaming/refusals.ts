import type { Failure } from '../failure.js';

export function refusesUsageOption({ message }: Failure): boolean {
  return /stream_options|include_usage/.test(message);
}

/** Only in so many words: an error may also speak of a stream that broke, or quote the whole request. */
export function refusesStreaming({ kind, status, message }: Failure): boolean {
  if (status === undefined || kind === 'rate_limited') return false;
  const words = message.slice(0, 2_000);
  return (
    /\bstream(?:ing)?\b/i.test(words) &&
    /unsupported|(?:not|n't) (?:\w+ )?(?:support|implemented|allowed|enabled|permitted)|verified|cannot use/i.test(
      words,
    )
  );
}

/** On Bedrock some models take tools only outside a stream, and a role may be allowed Converse alone. */
export function refusesConverseStream(failure: Failure): boolean {
  return (
    refusesStreaming(failure) || (failure.kind === 'auth' && /InvokeModelWithResponseStream/.test(failure.message))
  );
}
