import type { AuditLog } from '../../workflow/services.js';
import { DynamoLog } from '../ports/log.js';
import type { LogSettings } from '../settings.js';
import type { AwsServices } from './base.js';

/** The log, where the stack has auditors. */
export function auditLogOf({ table, clock }: AwsServices, settings: LogSettings | undefined): AuditLog | undefined {
  return settings && { store: new DynamoLog(table, clock, settings.keepDays), guardedTools: settings.guardedTools };
}
