import { isObject, type JsonObject } from '../core/base/json.js';

/* Compatible endpoints leave fields out or set them to null at will, so a missing field reads as an empty one. */

export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? (value as JsonObject) : {};
}

export function objectsOf(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.map(objectOf) : [];
}

export function textField(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function countOf(value: unknown): number {
  return typeof value === 'number' && Number.isSafeInteger(value) && value > 0 ? value : 0;
}

/** `undefined` if the text is not JSON. */
export function parsedJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The `field` of each content part of this `type`, joined. */
export function textOfParts(parts: unknown, type: string, field = 'text'): string {
  return objectsOf(parts)
    .filter((part) => part.type === type)
    .map((part) => textField(part[field]))
    .join('');
}

/** A copy without `keys` and without nulls, which providers write but do not take back. */
export function without(object: JsonObject, ...keys: string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key, value]) => value !== null && !keys.includes(key)));
}
