import { systemClock } from '../../core/base/clock.js';
import type { BaseServices, Invocation } from '../../workflow/services.js';
import { JournalCache } from '../../workflow/store/journal-cache.js';
import { openStores, type Stores } from '../ports/stores.js';
import { PowertoolsTelemetry } from '../ports/telemetry.js';
import type { BaseSettings } from '../settings.js';
import type { LambdaContext } from '../steps.js';

export type AwsServices = BaseServices & Stores & { readonly telemetry: PowertoolsTelemetry };

/** Made once for each process, so that a warm function reads only the events that are new. */
export function baseServices(settings: BaseSettings, stores = openStores(settings)): AwsServices {
  const telemetry = new PowertoolsTelemetry(settings.name);
  return {
    ...stores,
    telemetry,
    clock: systemClock,
    journals: new JournalCache(stores.journal, systemClock, telemetry),
  };
}

export function invocationOf(context: LambdaContext): Invocation {
  return { deadline: systemClock.now() + context.getRemainingTimeInMillis() };
}
