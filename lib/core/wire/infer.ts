import type * as z from 'zod';
import type { Json } from '../base/json.js';
import type { JournalEvent } from '../journal/events.js';

/** Makes objects and lists read-only at every depth. Free-form JSON, records and journal events stay as declared. */
type DeepReadonly<T> = [Json] extends [T]
  ? T
  : T extends JournalEvent
    ? T
    : string extends keyof T
      ? T
      : { readonly [Key in keyof T]: DeepReadonly<T[Key]> };

/** The type of the values that a schema describes. */
export type Infer<Schema> = DeepReadonly<z.output<Schema>>;
