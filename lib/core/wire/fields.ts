import * as z from 'zod';
import { isObject, type Json, type JsonObject } from '../base/json.js';

/* Schemas of single values that both inputs and replies hold. */

/** The object is passed on untouched, since zod's records drop a `__proto__` key. */
export const jsonObject = z.custom<JsonObject>(isObject, 'expected a JSON object').meta({ type: 'object' });

export const json = z.unknown() as z.ZodType<Json>;
