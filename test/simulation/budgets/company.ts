/* The budgets of the simulated deployment. The agent is built from these, and judged by them. */

export const WINDOW_SECONDS = 120;
export const AUDITOR = 'auditor@example.com';

export interface Limit {
  readonly max: number;
  readonly windowSeconds?: number;
  /** It keeps one total for each account. */
  readonly perAccount?: boolean;
  /** It counts calls, where otherwise it adds up their amounts. */
  readonly countsCalls?: boolean;
}

export const LIMITS = {
  rolling: { max: 100, windowSeconds: WINDOW_SECONDS },
  lifetime: { max: 100, perAccount: true },
  rate: { max: 1, windowSeconds: WINDOW_SECONDS, countsCalls: true },
} satisfies Record<string, Limit>;

export type BudgetName = keyof typeof LIMITS;

export interface Over {
  readonly approvers: string;
  readonly quorum?: number;
}

export interface ToolRules {
  /** Who may approve an excess of each of its budgets. Nobody may for a hard limit. */
  readonly budgets: Partial<Record<BudgetName, Over | 'hard'>>;
  /** A `shifting` gate is a function, whose answer changes while calls wait. */
  readonly gate?: 'finance' | 'policy' | 'shifting';
  readonly idempotent?: boolean;
  /** What a call adds is its amount times the exchange rate of the moment. */
  readonly converts?: boolean;
}

const FINANCE = { approvers: 'finance' };
const SECURITY = { approvers: 'security' };

/** What a `shifting` gate can answer. It throws where that is `undefined`. */
export const POLICIES = {
  'ask nobody': false,
  approve: { approve: 'Routine' },
  'ask finance': { ...FINANCE, allowEdit: true },
  'ask two': { ...FINANCE, quorum: 2, allowEdit: true },
  'ask security': { ...SECURITY, allowEdit: true },
  'ask the owner': { approvers: 'owner' },
  deny: { deny: 'Not now' },
  throw: undefined,
};

export type Policy = keyof typeof POLICIES;

export const TOOLS = {
  pay: { budgets: { rolling: 'hard' } },
  sync: { budgets: { rolling: 'hard' }, idempotent: true },
  split: { budgets: { lifetime: 'hard', rolling: 'hard' } },
  tip: { budgets: { rolling: { ...FINANCE, quorum: 2 } }, gate: 'policy' },
  refund: { budgets: { lifetime: FINANCE }, gate: 'finance' },
  wire: { budgets: { lifetime: SECURITY }, gate: 'finance' },
  grant: { budgets: { lifetime: FINANCE, rate: SECURITY }, gate: 'finance' },
  convert: { budgets: { lifetime: FINANCE }, converts: true },
  note: { budgets: {} },
  deploy: { budgets: {}, gate: 'shifting' },
  order: { budgets: { lifetime: FINANCE }, gate: 'shifting' },
} satisfies Record<string, ToolRules>;

export type ToolName = keyof typeof TOOLS;
